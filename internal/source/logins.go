package source

import (
	"bytes"
	"errors"
	"strings"

	"github.com/docker/cli/cli/config/configfile"
	"github.com/docker/cli/cli/config/credentials"

	"github.com/aksle-dev/aksle/internal/plaintext"
)

// Logins are credentials by host.
type Logins map[string]Credentials

// ParseLogins reads the auths of a Docker configuration. It never runs the helper programs that one may name.
func ParseLogins(content []byte) (Logins, error) {
	config := configfile.New("")
	if config.LoadFromReader(bytes.NewReader(plaintext.Clean(content))) != nil {
		// The parser's message could quote a password.
		return nil, errors.New(`it is not a Docker configuration, such as {"auths": {"HOST": {"username": "…", "password": "…"}}}`)
	}
	logins := Logins{}
	for server, auth := range config.AuthConfigs {
		logins[loginHost(server)] = Credentials{Username: auth.Username, Password: auth.Password, IdentityToken: auth.IdentityToken}
	}
	return logins, nil
}

// For returns the login of an address's host.
func (l Logins) For(address string) (Credentials, bool) {
	login, found := l[loginHost(address)]
	return login, found
}

func loginHost(address string) string {
	host := strings.ToLower(credentials.ConvertToHostname(address))
	if host == "index.docker.io" || host == "registry-1.docker.io" {
		return "docker.io"
	}
	return host
}
