package source

import (
	"fmt"
	"net/http"
	"os"
)

// Options are what the operator of a server or an agent says about sources.
type Options struct {
	// Mappings are each FROM=TO.
	Mappings []string
	// LoginFile is a Docker configuration.
	LoginFile string
}

// Fetcher checks the options. The fetcher honours HTTPS_PROXY and NO_PROXY.
func (o Options) Fetcher() (Fetcher, error) {
	f := Fetcher{Proxy: http.ProxyFromEnvironment}
	for i, text := range o.Mappings {
		mapping, err := ParseMapping(text)
		if err != nil {
			return f, fmt.Errorf("--source-map number %d: %w", i+1, err) // Its text could hold a password.
		}
		f.Mappings = append(f.Mappings, mapping)
	}
	if o.LoginFile == "" {
		return f, nil
	}
	content, err := os.ReadFile(o.LoginFile)
	if err == nil {
		f.Logins, err = ParseLogins(content)
	}
	if err != nil {
		return f, fmt.Errorf("--source-credentials %s: %w", o.LoginFile, withoutPath(err))
	}
	return f, nil
}
