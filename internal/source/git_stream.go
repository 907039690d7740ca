package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"

	"github.com/aksle-dev/aksle/internal/plaintext"
)

// gitStream speaks upload-pack over one connection. go-git's own SSH and git
// transports dial for themselves and read the host's SSH agent and settings.
type gitStream struct {
	conn    net.Conn
	unwatch func() bool
	in      io.Reader
	out     io.Writer
	// complaint returns what the server wrote beside the stream, once that has ended.
	complaint func() string
	requested bool
}

func (f Fetcher) dialGit(ctx context.Context, address string) (*gitStream, error) {
	conn, err := f.dialer().DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return &gitStream{
		conn: conn, in: f.capped(conn), out: conn,
		unwatch:   context.AfterFunc(ctx, func() { _ = conn.Close() }),
		complaint: func() string { return "" },
	}, nil
}

func (f Fetcher) openDaemon(ctx context.Context, u *url.URL) (gitSession, error) {
	stream, err := f.dialGit(ctx, net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "9418")))
	if err != nil {
		return nil, err
	}
	if strings.ContainsAny(u.Path, "\x00\r\n") {
		err = errors.New("the repository's path holds a control character")
	} else {
		err = (&packp.GitProtoRequest{RequestCommand: "git-upload-pack", Pathname: u.Path, Host: u.Host}).Encode(stream.out)
	}
	if err != nil {
		return nil, errors.Join(err, stream.Close())
	}
	return stream, nil
}

func (f Fetcher) openSSH(ctx context.Context, u *url.URL, c Credentials) (gitSession, error) {
	address := net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "22"))
	config, err := sshConfig(cmp.Or(u.User.Username(), "git"), address, c)
	if err != nil {
		return nil, err
	}
	stream, err := f.dialGit(ctx, address)
	if err != nil {
		return nil, err
	}
	if err := f.startUploadPack(stream, address, u.Path, config); err != nil {
		stream.requested = true
		_ = stream.Close()
		return nil, err
	}
	return stream, nil
}

func (f Fetcher) startUploadPack(stream *gitStream, address, repository string, config *ssh.ClientConfig) error {
	conn, channels, requests, err := ssh.NewClientConn(stream.conn, address, config)
	if err != nil {
		return err
	}
	session, err := ssh.NewClient(conn, channels, requests).NewSession()
	if err != nil {
		return err
	}
	stdin, inErr := session.StdinPipe()
	stdout, outErr := session.StdoutPipe()
	stderr, errErr := session.StderrPipe()
	if err := errors.Join(inErr, outErr, errErr); err != nil {
		return err
	}
	stream.in, stream.out = f.capped(stdout), stdin
	stream.complaint = func() string {
		text, _ := io.ReadAll(io.LimitReader(stderr, 1024))
		return strings.TrimSpace(string(text))
	}
	// Azure Repos knows its paths only without the leading slash.
	if strings.HasPrefix(repository, "/v3/") || strings.HasPrefix(repository, "/~") {
		repository = repository[1:]
	}
	return session.Start("git-upload-pack '" + strings.ReplaceAll(repository, "'", `'\''`) + "'")
}

// ParseSSHKey reads a private key, which may be protected by a passphrase.
func ParseSSHKey(key []byte, passphrase string) (ssh.Signer, error) {
	signer, err := ssh.ParsePrivateKey(plaintext.Clean(key))
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked && passphrase != "" {
		signer, err = ssh.ParsePrivateKeyWithPassphrase(plaintext.Clean(key), []byte(passphrase))
	}
	if err != nil {
		return nil, fmt.Errorf("read the SSH private key: %w", err)
	}
	return signer, nil
}

func sshConfig(user, address string, c Credentials) (*ssh.ClientConfig, error) {
	if len(c.KnownHosts) == 0 {
		return nil, errors.New("an SSH source needs known hosts, to tell the server from an impostor")
	}
	signer, err := ParseSSHKey(c.SSHKey, c.Password)
	if err != nil {
		return nil, err
	}
	hosts, err := parseKnownHosts(c.KnownHosts)
	if err != nil {
		return nil, fmt.Errorf("read the known hosts: %w", err)
	}
	return &ssh.ClientConfig{
		User:              user,
		Auth:              []ssh.AuthMethod{ssh.PublicKeys(signer)},
		HostKeyCallback:   hosts.HostKeyCallback(),
		HostKeyAlgorithms: hosts.HostKeyAlgorithms(address),
	}, nil
}

// parseKnownHosts goes through a file, since the library reads nothing else.
func parseKnownHosts(content []byte) (*knownhosts.HostKeyDB, error) {
	file, err := os.CreateTemp("", "known_hosts")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(plaintext.Clean(content))
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	hosts, err := knownhosts.NewDB(file.Name())
	if err != nil {
		return nil, errors.New(strings.ReplaceAll(err.Error(), file.Name(), "line"))
	}
	return hosts, nil
}

func (s *gitStream) AdvertisedReferencesContext(context.Context) (*packp.AdvRefs, error) {
	advertised := packp.NewAdvRefs()
	err := advertised.Decode(s.in)
	if errors.Is(err, packp.ErrEmptyInput) {
		err = errors.New(cmp.Or(s.complaint(), "the server closed the connection"))
	}
	return advertised, err
}

func (s *gitStream) UploadPack(_ context.Context, request *packp.UploadPackRequest) (*packp.UploadPackResponse, error) {
	s.requested = true
	if err := request.UploadRequest.Encode(s.out); err != nil {
		return nil, err
	}
	if err := pktline.NewEncoder(s.out).EncodeString("done\n"); err != nil {
		return nil, err
	}
	response := packp.NewUploadPackResponse(request)
	return response, response.Decode(io.NopCloser(s.in))
}

func (s *gitStream) Close() error {
	if !s.requested {
		// A flush says that we want nothing, so that the server logs no error.
		_, _ = s.out.Write(pktline.FlushPkt)
	}
	s.unwatch()
	return s.conn.Close()
}
