package source

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// Mapping sends the sources at and below one URL elsewhere. Only the operator makes one.
type Mapping struct {
	from place
	// One of these is set.
	mirror *url.URL
	folder string
}

// place is what the spellings of one address have in common: https, ssh and user@host:path name the same repository.
type place struct{ host, path string }

func placeOf(address string) (place, *url.URL, error) {
	u, err := ParseGitURL(address)
	if err != nil {
		if u, err = parseURL(address, "https", "http", "ssh", "git", "oci"); err != nil {
			return place{}, nil, err
		}
	}
	host := strings.ToLower(u.Host)
	if port := u.Port(); port == "443" || port == "80" || port == "22" {
		host = strings.ToLower(u.Hostname())
	}
	return place{host, strings.TrimSuffix(path.Clean("/"+u.Path), "/")}, u, nil
}

// ParseMapping reads FROM=TO, where TO is a URL or a folder.
func ParseMapping(text string) (m Mapping, err error) {
	from, to, _ := strings.Cut(text, "=")
	if from, to = strings.TrimSpace(from), strings.TrimSpace(to); to == "" {
		return m, errors.New("write FROM=TO, such as https://git.example.com/fleet=./fleet")
	}
	if m.from, _, err = placeOf(from); err != nil {
		return m, fmt.Errorf("FROM: %w", err)
	}
	m.from.path = strings.TrimSuffix(m.from.path, ".git")
	if !strings.Contains(to, "://") && !scpStyle.MatchString(to) {
		m.folder, err = existingFolder(to)
		return m, err
	}
	if _, m.mirror, err = placeOf(to); err != nil {
		return m, fmt.Errorf("TO is not a folder's path, and %w", err)
	}
	if _, hasPassword := m.mirror.User.Password(); hasPassword || m.mirror.RawQuery != "" {
		return m, errors.New("TO may hold no password or query, since other users can read a command line: use --source-credentials")
	}
	return m, nil
}

func existingFolder(name string) (string, error) {
	// A shell leaves a tilde alone in the middle of a word.
	if below, found := strings.CutPrefix(name, "~/"); found {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		name = filepath.Join(home, below)
	}
	if info, err := os.Stat(name); err != nil || !info.IsDir() {
		return "", fmt.Errorf("there is no folder %s", name)
	}
	name, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(name)
}

// below returns what an address adds to FROM, if it lies at or below that.
func (m Mapping) below(p place) (rest string, found bool) {
	n := len(m.from.path)
	if p.host != m.from.host || len(p.path) < n || !strings.EqualFold(p.path[:n], m.from.path) {
		return "", false
	}
	if rest = p.path[n:]; rest == ".git" {
		return "", true
	}
	return rest, rest == "" || rest[0] == '/'
}

// route is where the request for an address really goes, and with what rights.
type route struct {
	Fetcher
	address     string
	credentials Credentials
	// mirrored is set if the operator chose the address.
	mirrored bool
	// folder, if set, stands in for the source, at the path rest below it.
	folder, rest string
}

func (f Fetcher) route(address string, c Credentials) route {
	r := route{Fetcher: f, address: address, credentials: c}
	p, u, err := placeOf(address)
	if err != nil {
		return r // The fetch will say what its own protocol needs.
	}
	var best *Mapping
	for i, m := range f.Mappings {
		if rest, found := m.below(p); found && (best == nil || len(m.from.path) >= len(best.from.path)) {
			best, r.rest = &f.Mappings[i], rest
		}
	}
	switch {
	case best == nil:
		if login, found := f.Logins.For(address); found && c.Cloud && c.Username+c.AccountKey+c.SASToken == "" {
			r.credentials.Username, r.credentials.Password, r.credentials.SASToken = login.Username, login.Password, login.Password
			r.credentials.IdentityToken, r.credentials.tlsOnly = login.IdentityToken, true
		}
	case best.folder != "":
		r.folder = best.folder
	default:
		mirror := *best.mirror
		mirror.Path, mirror.RawPath, mirror.RawQuery = strings.TrimSuffix(mirror.Path, "/")+r.rest, "", u.RawQuery
		r.address, r.mirrored, r.AllowLoopback = mirror.String(), true, true
		// A password is for the host that the source names. Signing with a key gives nothing away.
		r.credentials, _ = f.Logins.For(r.address)
		r.credentials.CA, r.credentials.SSHKey, r.credentials.KnownHosts = c.CA, c.SSHKey, c.KnownHosts
	}
	return r
}
