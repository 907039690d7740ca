package agent

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"k8s.io/client-go/util/keyutil"
)

//go:embed manifests.yaml
var manifestsTemplate string

// Manifests returns the objects that run the agent inside its cluster. Ca may be empty.
func (a *Agent) Manifests(image string, ca []byte, gitOps bool) ([]byte, error) {
	key, err := keyutil.MarshalPrivateKeyToPEM(a.Key)
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{"agent.key": key}
	args := []string{"agent", "--endpoint=" + a.Endpoint, "--cluster-id=" + string(a.ID), "--key=/etc/aksle/agent.key",
		"--gitops=" + strconv.FormatBool(gitOps)}
	if len(ca) > 0 {
		files["ca.pem"], args = ca, append(args, "--ca=/etc/aksle/ca.pem")
	}
	for i := range args {
		args[i] = strings.ReplaceAll(args[i], "$", "$$") // the kubelet expands $(NAME)
	}
	// JSON is YAML, and keeps any name a plain string.
	quote := func(value any) (string, error) { data, err := json.Marshal(value); return string(data), err }
	var out bytes.Buffer
	err = template.Must(template.New("").Funcs(template.FuncMap{"json": quote}).Parse(manifestsTemplate)).Execute(&out, map[string]any{
		"Image": image, "Args": args, "Files": files, "GitOps": gitOps, "Digest": fmt.Sprintf("%x", sha256.Sum256(slices.Concat(key, ca))),
	})
	return out.Bytes(), err
}
