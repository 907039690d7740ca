// Package controlplane runs one Kubernetes control plane as child processes. It knows nothing of ARM.
package controlplane

import (
	"crypto/rand"
	"errors"

	"github.com/aksle-dev/aksle/internal/pki"
)

// The names under which the linked components are started.
const (
	APIServer         = "kube-apiserver"
	ControllerManager = "kube-controller-manager"
	Scheduler         = "kube-scheduler"
)

// VersionVariable tells a component which Kubernetes version to report.
const VersionVariable = "AKSLE_KUBERNETES_VERSION"

// Config is what a control plane should be. A change to Boot restarts it; the rest is reloaded.
type Config struct {
	Boot
	// Hosts are the names and addresses under which clients reach it.
	Hosts []string
	// LocalAccounts says whether certificates of Keys.AccountsCA are accepted.
	LocalAccounts bool
}

// Boot is what the components read only when they start.
type Boot struct {
	Shape
	Keys Keys `json:"keys"`
	// Issuer is the issuer of service-account tokens.
	Issuer string `json:"issuer"`
	// Epoch is raised to end all open connections, when some of their credentials have lost their worth.
	Epoch int `json:"epoch"`
}

// Shape is the part of Boot that a user chooses.
type Shape struct {
	Version string `json:"version"` // major.minor.patch
	// ServiceCIDRs are joined by a comma, IPv4 first.
	ServiceCIDRs string `json:"serviceCidrs"`
	// PodSecurity enforces the baseline level outside system namespaces.
	PodSecurity bool `json:"podSecurity,omitempty"`
}

// Keys are a control plane's own.
type Keys struct {
	CA pki.Pair `json:"ca"`
	// AccountsCA signs the credentials that users get, so that they can be shut out without the components.
	AccountsCA     pki.Pair `json:"accountsCa"`
	FrontProxyCA   pki.Pair `json:"frontProxyCa"`
	ServiceAccount string   `json:"serviceAccount"`
	// Encryption protects Secrets in etcd.
	Encryption [32]byte `json:"encryption"`
}

// NewKeys makes the keys of a new control plane.
func NewKeys() (Keys, error) {
	var keys Keys
	_, _ = rand.Read(keys.Encryption[:]) // never fails
	err := keys.Rotate()
	return keys, err
}

// Rotate replaces every key that signs.
func (k *Keys) Rotate() error {
	var errs [3]error
	k.CA, errs[0] = pki.NewAuthority("ca")
	k.AccountsCA, errs[1] = pki.NewAuthority("accounts-ca")
	k.FrontProxyCA, errs[2] = pki.NewAuthority("front-proxy-ca")
	return errors.Join(append(errs[:], k.RotateServiceAccount())...)
}

// RotateServiceAccount replaces the key that signs service-account tokens.
func (k *Keys) RotateServiceAccount() (err error) {
	_, k.ServiceAccount, err = pki.NewKey()
	return err
}
