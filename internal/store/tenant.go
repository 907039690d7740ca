package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/aksle-dev/aksle/internal/pki"
)

const tenantsPrefix = rootPrefix + "clusters/"

// Tenant is how one cluster's API server reaches its own part of etcd, and no other.
type Tenant struct {
	Endpoints []string
	Prefix    string
	ServerCA  string
	Client    pki.Pair
}

func tenantPrefix(id string) string { return tenantsPrefix + id + "/" }
func tenantRole(id string) string   { return "aksle-" + id }

// enableAuth changes nothing if it is on already.
func (s *Store) enableAuth(ctx context.Context) error {
	if err := s.addUser(ctx, rootUser, rootUser, rootPrefix); err != nil {
		return err
	}
	_, err := s.client.AuthEnable(ctx)
	return err
}

// addUser makes a user who signs in by certificate alone, with a role that may read and write below a prefix.
func (s *Store) addUser(ctx context.Context, user, role, prefix string) error {
	// The role is granted last. Any change to users makes all requests in flight start over, so none is made without need.
	if known, err := s.client.UserGet(ctx, user); err == nil && slices.Contains(known.Roles, role) {
		return nil
	}
	if _, err := s.client.RoleAdd(ctx, role); err != nil && !errors.Is(err, rpctypes.ErrRoleAlreadyExist) {
		return err
	}
	_, err := s.client.RoleGrantPermission(ctx, role, prefix, clientv3.GetPrefixRangeEnd(prefix),
		clientv3.PermissionType(clientv3.PermReadWrite))
	if err != nil {
		return err
	}
	_, err = s.client.UserAddWithOptions(ctx, user, "", &clientv3.UserAddOptions{NoPassword: true})
	if err != nil && !errors.Is(err, rpctypes.ErrUserAlreadyExist) {
		return err
	}
	_, err = s.client.UserGrantRole(ctx, user, role)
	return err
}

// OpenTenant gives a server access to a cluster's prefix, and takes it from any server that had it before.
func (s *Store) OpenTenant(ctx context.Context, id, server string) (Tenant, error) {
	user, prefix := tenantRole(id)+"@"+server, tenantPrefix(id)
	err := s.removeUsers(ctx, id, user)
	if err == nil {
		err = s.addUser(ctx, user, tenantRole(id), prefix)
	}
	if err != nil {
		return Tenant{}, fmt.Errorf("make the etcd user of cluster %s: %w", id, err)
	}
	client, err := s.access.Authority.Issue(pki.Subject{Name: user})
	return Tenant{Endpoints: s.access.Endpoints, Prefix: prefix, ServerCA: s.access.ServerCA, Client: client}, err
}

func (s *Store) removeUsers(ctx context.Context, id, except string) error {
	users, err := s.client.UserList(ctx)
	if err != nil {
		return err
	}
	for _, user := range users.Users {
		if user != except && strings.HasPrefix(user, tenantRole(id)+"@") {
			if _, err := s.client.UserDelete(ctx, user); err != nil && !errors.Is(err, rpctypes.ErrUserNotFound) {
				return err
			}
		}
	}
	return nil
}

// RemoveTenant deletes a cluster's users, content and role.
func (s *Store) RemoveTenant(ctx context.Context, id string) error {
	err := s.removeUsers(ctx, id, "")
	if err == nil {
		_, err = s.client.Delete(ctx, tenantPrefix(id), clientv3.WithPrefix())
	}
	if err == nil {
		_, err = s.client.RoleDelete(ctx, tenantRole(id))
	}
	if err != nil && !errors.Is(err, rpctypes.ErrRoleNotFound) {
		return fmt.Errorf("remove cluster %s from etcd: %w", id, err)
	}
	return nil
}

// TenantSize returns the bytes that a cluster's content takes, without its history.
func (s *Store) TenantSize(ctx context.Context, id string) (size int64, err error) {
	_, err = s.scan(ctx, tenantPrefix(id), 0, func(kv *mvccpb.KeyValue) error {
		size += int64(len(kv.Key) + len(kv.Value))
		return nil
	})
	return size, err
}
