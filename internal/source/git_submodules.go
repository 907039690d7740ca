package source

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	gitconfig "github.com/go-git/go-git/v5/config"

	"github.com/aksle-dev/aksle/internal/plaintext"
)

// maxSubmodules counts those at every depth, so it also ends a repository that includes itself.
const maxSubmodules = 50

// addSubmodules fetches the submodules that the last checkout, into dir, came across.
func (f Fetcher) addSubmodules(ctx context.Context, g Git, tree *treeBuilder, dir string) error {
	found := tree.submodules
	tree.submodules = nil
	if len(found) == 0 {
		return nil
	}
	modules := gitconfig.NewModules()
	if err := modules.Unmarshal(plaintext.Clean(tree.files[path.Join(dir, ".gitmodules")])); err != nil {
		return fmt.Errorf("read .gitmodules: %w", err)
	}
	addresses := map[string]string{}
	for _, module := range modules.Submodules {
		addresses[path.Join(dir, module.Path)] = module.URL
	}
	for _, name := range slices.Sorted(maps.Keys(found)) {
		// Git leaves the folder empty too.
		if addresses[name] == "" {
			continue
		}
		if tree.modules++; tree.modules > maxSubmodules {
			return fmt.Errorf("%w: the limit is %d submodules", ErrTooLarge, maxSubmodules)
		}
		module, err := g.submodule(addresses[name], found[name])
		if err == nil {
			_, err = f.addCommit(ctx, module, tree, name, nil)
		}
		if errors.Is(err, ErrTooLarge) {
			return err
		}
		if err != nil {
			return fmt.Errorf("submodule %s: %w", name, err)
		}
	}
	return nil
}

func (g Git) submodule(address, commit string) (Git, error) {
	parent, err := ParseGitURL(g.URL)
	if err != nil {
		return g, err
	}
	if strings.HasPrefix(address, "./") || strings.HasPrefix(address, "../") {
		address = parent.JoinPath(address).String()
	}
	u, err := ParseGitURL(address)
	if err != nil {
		return g, err
	}
	module := Git{URL: address, Commit: commit, Submodules: true, Credentials: g.Credentials}
	// Whoever can commit must not be able to send the repository's password to a server of their own.
	if c := g.Credentials; u.Host != parent.Host || u.Scheme != parent.Scheme {
		module.Credentials = Credentials{CA: c.CA, SSHKey: c.SSHKey, KnownHosts: c.KnownHosts}
	}
	return module, nil
}
