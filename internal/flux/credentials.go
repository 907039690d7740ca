package flux

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"maps"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/aksle-dev/aksle/internal/plaintext"
	"github.com/aksle-dev/aksle/internal/source"
)

// credentials reads a source's secrets, by the keys that Flux gives them.
func (p *pass) credentials(ctx context.Context, address string, secrets ...*meta.LocalObjectReference) (source.Credentials, error) {
	data := map[string]string{}
	for _, secret := range secrets {
		if secret == nil {
			continue
		}
		values, err := p.data(ctx, "Secret", secret.Name, false)
		if err != nil {
			return source.Credentials{}, because(sourcev1.AuthenticationFailedReason, err)
		}
		maps.Copy(data, values)
	}
	// A value written with echo, or from a file, ends in a line break.
	line := func(keys ...string) string {
		for _, key := range keys {
			if value := data[key]; value != "" {
				return strings.TrimRight(value, "\r\n")
			}
		}
		return ""
	}
	c := source.Credentials{
		Username: line("username", "accesskey"), Password: line("password", "secretkey"), BearerToken: line("bearerToken"),
		CA:                []byte(cmp.Or(data["ca.crt"], data["caFile"])),
		ClientCertificate: []byte(cmp.Or(data["tls.crt"], data["certFile"])),
		ClientKey:         []byte(cmp.Or(data["tls.key"], data["keyFile"])),
		SSHKey:            []byte(data["identity"]), KnownHosts: []byte(data["known_hosts"]),
		AccountKey: line("accountKey"), SASToken: line("sasKey"),
	}
	if err := unsupported(map[string]bool{
		"signing in with a service principal or managed identity": data["clientId"] != "",
		"signing in as a GitHub app":                              data["githubAppID"] != "",
	}); err != nil {
		return c, err
	}
	var err error
	if config := data[corev1.DockerConfigJsonKey]; config != "" {
		c.Username, c.Password, err = registryLogin(config, address)
		p.secrets.Add(c.Password)
	}
	return c, because(sourcev1.AuthenticationFailedReason, err)
}

// registryLogin picks a registry's entry from a Docker configuration.
func registryLogin(config, address string) (username, password string, err error) {
	var parsed struct {
		Auths map[string]struct{ Username, Password, Auth string }
	}
	if json.Unmarshal(plaintext.Clean([]byte(config)), &parsed) != nil {
		return "", "", errors.New(corev1.DockerConfigJsonKey + " is not JSON")
	}
	for server, login := range parsed.Auths {
		if registryHost(server) != registryHost(address) {
			continue
		}
		if pair, err := base64.StdEncoding.DecodeString(login.Auth); err == nil && login.Auth != "" {
			login.Username, login.Password, _ = strings.Cut(string(pair), ":")
		}
		return login.Username, login.Password, nil
	}
	return "", "", errors.New(corev1.DockerConfigJsonKey + " has no entry for " + registryHost(address))
}

func registryHost(address string) string {
	if _, rest, hasScheme := strings.Cut(address, "://"); hasScheme {
		address = rest
	}
	host, _, _ := strings.Cut(address, "/")
	return strings.TrimPrefix(host, "index.")
}
