package source

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"path"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/storage/memory"
)

func (f Fetcher) checkout(
	ctx context.Context, session gitSession, advertised *packp.AdvRefs, target gitTarget, tree *treeBuilder, dir string,
) error {
	pack, err := f.downloadPack(ctx, session, advertised.Capabilities, target)
	if err != nil {
		return err
	}
	if err := f.measurePack(pack); err != nil {
		return err
	}
	objects := memory.NewStorage()
	if err := packfile.UpdateObjectStorage(objects, bytes.NewReader(pack)); err != nil {
		return err
	}
	commit, err := object.GetCommit(objects, target.commit)
	if err != nil {
		return fmt.Errorf("the repository has no such commit: %w", err)
	}
	root, err := commit.Tree()
	if err != nil {
		return err
	}
	return tree.addGitTree(objects, root, dir)
}

func (f Fetcher) downloadPack(ctx context.Context, session gitSession, offered *capability.List, target gitTarget) ([]byte, error) {
	request := packp.NewUploadPackRequest()
	request.Wants = target.wants
	// Azure Repos serves only clients that ask for multi_ack_detailed. With no
	// objects on our side, it changes nothing in the exchange.
	asked := []capability.Capability{capability.MultiACKDetailed}
	for _, c := range []capability.Capability{capability.OFSDelta, capability.Sideband64k, capability.NoProgress} {
		if offered.Supports(c) {
			asked = append(asked, c)
		}
	}
	if target.atTip && offered.Supports(capability.Shallow) {
		asked = append(asked, capability.Shallow)
		request.Depth = packp.DepthCommits(1)
	}
	for _, c := range asked {
		if err := request.Capabilities.Set(c); err != nil {
			return nil, err
		}
	}
	response, err := session.UploadPack(ctx, request)
	if err != nil {
		return nil, err
	}
	defer response.Close()
	if offered.Supports(capability.Sideband64k) {
		return io.ReadAll(sideband.NewDemuxer(sideband.Sideband64k, response))
	}
	return io.ReadAll(response)
}

// measurePack adds up what a pack would unpack to before any of it is kept: a
// few kilobytes of compressed deltas can describe gigabytes.
func (f Fetcher) measurePack(pack []byte) error {
	scanner := packfile.NewScanner(bytes.NewReader(pack))
	_, count, err := scanner.Header()
	if err != nil {
		return err
	}
	// Each object costs memory of its own, however empty it is.
	const overhead = 128
	left := uint64(f.maxBytes()) // A cap is positive.
	spend := func(size uint64) bool {
		affordable := size <= left && left-size >= overhead
		left -= size + overhead
		return affordable
	}
	var content bytes.Buffer
	for range count {
		header, err := scanner.NextObjectHeader()
		if err != nil {
			return err
		}
		if !spend(uint64(header.Length)) { // A negative length becomes unaffordable.
			return f.errTooManyBytes()
		}
		content.Reset()
		if _, _, err := scanner.NextObject(&content); err != nil {
			return err
		}
		if !header.Type.IsDelta() {
			continue
		}
		_, baseErr := binary.ReadUvarint(&content)
		result, resultErr := binary.ReadUvarint(&content)
		if err := errors.Join(baseErr, resultErr); err != nil {
			return fmt.Errorf("read a delta: %w", err)
		}
		if !spend(result) {
			return f.errTooManyBytes()
		}
	}
	return nil
}

func (b *treeBuilder) addGitTree(objects *memory.Storage, tree *object.Tree, dir string) error {
	const maxPath = 4096
	if len(dir) > maxPath {
		return fmt.Errorf("%w: a path is longer than %d bytes", ErrTooLarge, maxPath)
	}
	for _, entry := range tree.Entries {
		if err := b.addGitEntry(objects, entry, path.Join(dir, entry.Name)); err != nil {
			return err
		}
	}
	return nil
}

func (b *treeBuilder) addGitEntry(objects *memory.Storage, entry object.TreeEntry, name string) error {
	if !b.wants(name) {
		return nil
	}
	switch entry.Mode {
	case filemode.Symlink:
		return b.count()
	case filemode.Submodule:
		if b.submodules == nil {
			b.submodules = map[string]string{}
		}
		b.submodules[name] = entry.Hash.String()
		return b.count()
	case filemode.Dir:
		subtree, err := object.GetTree(objects, entry.Hash)
		if err = errors.Join(err, b.count()); err != nil {
			return err
		}
		return b.addGitTree(objects, subtree, name)
	}
	blob, err := object.GetBlob(objects, entry.Hash)
	if err != nil {
		return fmt.Errorf("read %s: %w", name, err)
	}
	content, err := blob.Reader()
	if err != nil {
		return err
	}
	defer content.Close()
	return b.add(name, content)
}
