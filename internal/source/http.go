package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"
)

// File downloads one file, from anyone who serves it without a password.
func (f Fetcher) File(ctx context.Context, address string) ([]byte, error) {
	if r := f.route(address, Credentials{}); r.folder != "" {
		name, tree := path.Base(r.rest), f.newTree()
		r.rest, tree.only = path.Dir(r.rest), []string{name}
		err := r.readFolder(tree)
		if _, found := tree.files[name]; err == nil && !found {
			err = fmt.Errorf("%s is a folder", name)
		}
		return tree.files[name], err
	}
	u, err := parseURL(address, "https", "http")
	if err != nil {
		return nil, err
	}
	c := Credentials{}.orUserOf(u)
	data, _, err := f.get(ctx, u, c, u.Scheme == "http", http.Header{})
	return data, err
}

// get returns no data if the conditions say that it has not changed.
func (f Fetcher) get(ctx context.Context, u *url.URL, c Credentials, plainHTTP bool, conditions http.Header) ([]byte,
	http.Header, error) {
	r, name := f.route(u.String(), c), path.Base(u.Path)
	guarded, err := r.transport(r.credentials, plainHTTP || r.mirrored && strings.HasPrefix(r.address, "http:"))
	if err != nil {
		return nil, nil, err
	}
	defer guarded.CloseIdleConnections()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, r.address, nil)
	if err != nil {
		return nil, nil, withoutURL(err)
	}
	conditional := len(conditions) > 0
	req.Header = conditions
	if r.credentials.Username != "" {
		req.SetBasicAuth(r.credentials.Username, r.credentials.Password)
	}
	resp, err := (&http.Client{Transport: guarded}).Do(req)
	if err != nil {
		return nil, nil, fmt.Errorf("download %s: %w", name, withoutURL(err))
	}
	defer resp.Body.Close()
	if conditional && resp.StatusCode == http.StatusNotModified {
		return nil, resp.Header, nil
	}
	if resp.StatusCode != http.StatusOK {
		return nil, nil, fmt.Errorf("download %s: the server answered %s", name, resp.Status)
	}
	data, err := io.ReadAll(resp.Body)
	return data, resp.Header, err
}

// Post sends a body to a webhook, under the same guard as a fetch. Of the answer, only the status is read.
func (f Fetcher) Post(ctx context.Context, address string, c Credentials, header http.Header, body []byte) error {
	u, err := parseURL(address, "https", "http")
	if err != nil {
		return err
	}
	guarded, err := f.transport(c, u.Scheme == "http")
	if err != nil {
		return err
	}
	defer guarded.CloseIdleConnections()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, u.String(), bytes.NewReader(body))
	if err != nil {
		return withoutURL(err)
	}
	req.Header = header
	resp, err := (&http.Client{Transport: guarded}).Do(req)
	if err != nil {
		return withoutURL(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return fmt.Errorf("the server answered %d", resp.StatusCode)
	}
	return nil
}

// withoutURL drops the address from an HTTP client's error: a query may be signed.
func withoutURL(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}
