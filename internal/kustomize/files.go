package kustomize

import (
	"context"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"net"
	"path"
	"slices"
	"strings"

	"github.com/aksle-dev/aksle/internal/source"
)

// A build asks its parent for each file and folder that it needs. So a large source costs a small build nothing, and
// the questions are all that the result depends on.

// Where a build finds its files. Neither is the root, so that a path which climbs out is seen to.
const (
	mount       = "/.source"
	remoteMount = "/.remote"
)

// maxRemotes caps the remote bases and files of one build.
const maxRemotes = 50

type ask byte

const (
	// look asks what lies at a path.
	look ask = iota
	// list asks for the names in a folder. Those of folders end in a slash.
	list
	// fetch asks for a remote base or file, and gets its path.
	fetch
)

type question struct {
	Ask  ask
	Name string
}

type answer struct {
	IsFile, IsDir bool
	Data          []byte
	Names         []string
	Path, Failure string
}

// Fetch gets a remote base or file, and says where it lies in the artifact. It is given the artifact that it last returned.
type Fetch func(ctx context.Context, address string, known *source.Artifact) (_ *source.Artifact, within string, _ error)

// Files are what a build may read.
type Files struct {
	Source *source.Artifact
	// Fetch is nil where nothing remote may be used.
	Fetch Fetch
}

// library answers the questions of one build.
type library struct {
	Files
	// known holds the remotes of an earlier build, and remotes those of this one, both by their folder.
	known, remotes map[string]*source.Artifact
	failure        error
	log            []exchange
}

type exchange struct {
	question
	answer
}

func newLibrary(files Files, known map[string]*source.Artifact) *library {
	return &library{Files: files, known: known, remotes: map[string]*source.Artifact{}}
}

// rootOf returns the folder, of the source or of one remote, that holds a path.
func rootOf(name string) string {
	if rest, isRemote := strings.CutPrefix(name, remoteMount+"/"); isRemote {
		folder, _, _ := strings.Cut(rest, "/")
		return remoteMount + "/" + folder
	}
	return mount
}

func (l *library) answer(ctx context.Context, q question) (a answer) {
	defer func() { l.log = append(l.log, exchange{q, a}) }()
	if q.Ask == fetch {
		// The build has failed with the first fault, and going on would hold each further remote beyond the caps.
		var found string
		if l.failure == nil {
			found, l.failure = l.fetch(ctx, q.Name)
		}
		if l.failure != nil {
			return answer{Failure: l.failure.Error()}
		}
		return answer{Path: found}
	}
	root, artifact := rootOf(q.Name), l.Source
	if root != mount {
		artifact = l.remotes[root]
	}
	name, inside := strings.CutPrefix(q.Name+"/", root+"/")
	if !inside || artifact == nil {
		return answer{}
	}
	name = path.Clean(name)
	if q.Ask == list {
		names, _ := artifact.Folder(name)
		for _, entry := range names {
			if _, isDir := artifact.Folder(path.Join(name, entry)); isDir {
				entry += "/"
			}
			a.Names = append(a.Names, entry)
		}
		return a
	}
	a.Data, a.IsFile = artifact.Files[name]
	_, a.IsDir = artifact.Folder(name)
	return a
}

// asker answers several questions at once: on a busy machine, each exchange waits for two processes to be scheduled.
type asker func([]question) []answer

func (l *library) answerAll(ctx context.Context, questions []question) []answer {
	answers := make([]answer, len(questions))
	for i, q := range questions {
		answers[i] = l.answer(ctx, q)
	}
	return answers
}

func (l *library) fetch(ctx context.Context, address string) (string, error) {
	if l.Fetch == nil {
		return "", errors.New("only the source's own files may be used")
	}
	root := fmt.Sprintf("%s/%.6x", remoteMount, sha256.Sum256([]byte(address)))
	if len(l.remotes) >= maxRemotes {
		return "", fmt.Errorf("the limit is %d remote bases and files", maxRemotes)
	}
	artifact, within, err := l.Fetch(ctx, address, l.known[root])
	if err != nil {
		return "", err
	}
	l.remotes[root] = artifact
	var trees []source.Tree
	for _, remote := range l.remotes {
		trees = append(trees, remote.Files)
	}
	return path.Join(root, within), source.Fetcher{}.CheckSize(trees...)
}

// serve is the parent's side of a build's line. It ends when that closes.
func (l *library) serve(ctx context.Context, line net.Conn) {
	defer line.Close()
	questions, answers := gob.NewDecoder(line), gob.NewEncoder(line)
	for {
		var asked []question
		if questions.Decode(&asked) != nil || answers.Encode(l.answerAll(ctx, asked)) != nil {
			return
		}
	}
}

// askOver is the build's side.
func askOver(line net.Conn) asker {
	questions, answers := gob.NewEncoder(line), gob.NewDecoder(line)
	return func(asked []question) (all []answer) {
		err := questions.Encode(asked)
		if err == nil {
			err = answers.Decode(&all)
		}
		if err != nil {
			return slices.Repeat([]answer{{Failure: err.Error()}}, len(asked))
		}
		return all
	}
}
