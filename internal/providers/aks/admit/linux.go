package admit

import (
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/providers/aks/admit/change"
)

var linuxProfile = change.Feature{
	Rules: []change.ClusterRule{checkLinuxProfile},
}

var sshKeyInvalid = arm.NewRule("ssh-key-invalid", 400, "InvalidParameter", arm.Reported, "`keyData` is not an OpenSSH public key.")

func checkLinuxProfile(c *change.Cluster) error {
	const path, target = "linuxProfile.ssh.publicKeys", "linuxProfile.ssh.publicKeys.keyData"
	keys := func(p arm.Doc) (texts []string) {
		for _, key := range p.Objects(path) {
			texts = append(texts, strings.TrimSpace(strings.TrimPrefix(key.Text("keyData"), "\ufeff")))
		}
		return texts
	}
	if c.New.Has("linuxProfile") && len(keys(c.New)) == 0 {
		return sshKeyInvalid.Refuse(target, "A linuxProfile needs an SSH public key.")
	}
	for _, key := range keys(c.New) {
		if _, _, _, _, err := ssh.ParseAuthorizedKey([]byte(key)); err != nil {
			// The value stays out of the message: it may be a private key, pasted by mistake.
			return sshKeyInvalid.Refuse(target, `keyData is not an OpenSSH public key, which looks like "ssh-rsa AAAA...".`)
		}
	}
	if c.Old.Has(path) && !arm.IsPreview(c.APIVersion) && !slices.Equal(keys(c.New), keys(c.Old)) {
		return change.Immutable.Refuse(target, "The SSH key cannot change at a stable api-version.")
	}
	return nil
}
