package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/aksle-dev/aksle/internal/pki"
)

const (
	rootUser        = "root"
	maxRequestBytes = 16 << 20
	connectTimeout  = 15 * time.Second
)

// Connect opens an external etcd cluster. Key encrypts the state.
func Connect(ctx context.Context, access Access, key []byte) (*Store, error) {
	return connect(ctx, access, key, func(err error) error { return err })
}

// ConnectToRestore is Connect, but accepts what an interrupted restore has left.
func ConnectToRestore(ctx context.Context, access Access, key []byte) (*Store, error) {
	return connect(ctx, access, key, func(err error) error {
		if errors.Is(err, errUnfinished) {
			return nil
		}
		return err
	})
}

func connect(ctx context.Context, access Access, key []byte, judgeFormat func(error) error) (*Store, error) {
	aead, err := newCipher(key)
	if err != nil {
		return nil, err
	}
	root := &pki.Renewing{Authority: access.Authority, Subject: pki.Subject{Name: rootUser}}
	tlsConfig := root.TLSConfig()
	tlsConfig.RootCAs = pki.Pair{Cert: access.ServerCA}.Pool()
	client, err := clientv3.New(clientv3.Config{
		Endpoints: access.Endpoints, TLS: tlsConfig, Logger: zap.NewNop(), MaxCallSendMsgSize: 2 * maxRequestBytes,
		DialKeepAliveTime: 10 * time.Second, DialKeepAliveTimeout: 3 * time.Second,
	})
	if err != nil {
		return nil, err
	}
	s := &Store{client: client, cipher: aead, access: access}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	if err = judgeFormat(s.checkFormat(ctx)); err == nil {
		err = s.enableAuth(ctx)
	}
	if err != nil {
		s.Close()
		if errors.Is(err, context.DeadlineExceeded) {
			err = fmt.Errorf("no member answered within %s; it must be up, serve a certificate of the given CA, and trust "+
				"that CA's clients", connectTimeout)
		}
		return nil, fmt.Errorf("open etcd at %v: %w", access.Endpoints, err)
	}
	return s, nil
}
