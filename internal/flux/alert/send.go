package alert

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"

	notification "github.com/fluxcd/notification-controller/api/v1beta3"
	"github.com/fluxcd/pkg/apis/meta"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/aksle-dev/aksle/internal/flux/setup"
	"github.com/aksle-dev/aksle/internal/kube"
	"github.com/aksle-dev/aksle/internal/plaintext"
	"github.com/aksle-dev/aksle/internal/process"
	"github.com/aksle-dev/aksle/internal/source"
)

const (
	// A slow webhook holds up one sender, and no reconciliation.
	senders    = 4
	maxWaiting = 1000
	maxTimeout = time.Minute
)

type delivery struct {
	alert *notification.Alert
	event Event
}

// Sender delivers the alerts of one cluster.
type Sender struct {
	cluster *kube.Cluster
	waiting chan delivery
}

// NewSender makes a sender, which sends nothing until Run.
func NewSender(cluster *kube.Cluster) *Sender {
	return &Sender{cluster: cluster, waiting: make(chan delivery, maxWaiting)}
}

// Add does not block. It reports whether there was room.
func (s *Sender) Add(alert *notification.Alert, event Event) bool {
	select {
	case s.waiting <- delivery{alert, event}:
		return true
	default:
		return false
	}
}

// Run sends until the context ends. A failure becomes an event of the Alert's.
func (s *Sender) Run(ctx context.Context, fetcher func(context.Context) (source.Fetcher, error)) {
	var running sync.WaitGroup
	defer running.Wait()
	for range senders {
		running.Go(func() {
			for {
				select {
				case <-ctx.Done():
					return
				case d := <-s.waiting:
					if err := process.Guarded(func() error { return s.send(ctx, fetcher, d) }); err != nil {
						_ = d.failure(err).Record(ctx, s.cluster) // There is nobody else to tell.
					}
				}
			}
		})
	}
}

func (d delivery) failure(err error) Event {
	return Event{
		InvolvedObject: corev1.ObjectReference{
			APIVersion: notification.GroupVersion.String(), Kind: notification.AlertKind,
			Namespace: d.alert.Namespace, Name: d.alert.Name, UID: d.alert.UID,
		},
		Severity: Error, Timestamp: metav1.Now(), Reason: "NotificationDispatchFailed", ReportingController: setup.NotificationController,
		Message: fmt.Sprintf("the alert about %s %s was not sent: %v", d.event.InvolvedObject.Kind, d.event.InvolvedObject.Name, err),
	}
}

func (s *Sender) send(ctx context.Context, newFetcher func(context.Context) (source.Fetcher, error), d delivery) error {
	var provider notification.Provider
	if err := s.cluster.Get(ctx, client.ObjectKey{Namespace: d.alert.Namespace, Name: d.alert.Spec.ProviderRef.Name}, &provider); err != nil {
		return err
	}
	if provider.Spec.Suspend || !IsSent(provider.Spec.Type) {
		return nil
	}
	secret, secretErr := s.secret(ctx, provider.Namespace, provider.Spec.SecretRef)
	certificates, certificatesErr := s.secret(ctx, provider.Namespace, provider.Spec.CertSecretRef)
	fetcher, fetcherErr := newFetcher(ctx)
	body, bodyErr := d.body()
	if err := cmp.Or(secretErr, certificatesErr, fetcherErr, bodyErr); err != nil {
		return err
	}
	header, err := d.header(provider.Spec.Type, secret, body)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, min(provider.GetTimeout(), maxTimeout))
	defer cancel()
	address := cmp.Or(strings.TrimSpace(string(secret["address"])), provider.Spec.Address)
	c := source.Credentials{CA: certificates["ca.crt"], ClientCertificate: certificates["tls.crt"], ClientKey: certificates["tls.key"]}
	return fetcher.Post(ctx, address, c, header, body)
}

func (s *Sender) secret(ctx context.Context, namespace string, ref *meta.LocalObjectReference) (map[string][]byte, error) {
	var secret corev1.Secret
	if ref == nil {
		return nil, nil
	}
	err := s.cluster.Get(ctx, client.ObjectKey{Namespace: namespace, Name: ref.Name}, &secret)
	return secret.Data, err
}

func (d delivery) body() ([]byte, error) {
	metadata := map[string]string{}
	maps.Copy(metadata, d.alert.Spec.EventMetadata)
	if summary := d.alert.Spec.Summary; summary != "" { //nolint:staticcheck // Repositories still use it.
		metadata["summary"] = summary
	}
	maps.Copy(metadata, d.event.Metadata)
	d.event.Metadata = metadata
	return json.Marshal(d.event)
}

func (d delivery) header(providerType string, secret map[string][]byte, body []byte) (http.Header, error) {
	header := http.Header{"Content-Type": {"application/json"}, "Gotk-Component": {d.event.ReportingController}}
	var given map[string]string
	if yaml.Unmarshal(plaintext.Clean(secret["headers"]), &given) != nil {
		return nil, errors.New("the key headers of the Provider's Secret is not a YAML mapping of texts")
	}
	for name, value := range given {
		header.Set(name, value)
	}
	if token := bytes.TrimSpace(secret["token"]); providerType == notification.GenericHMACProvider && len(token) > 0 {
		signature := hmac.New(sha256.New, token)
		signature.Write(body)
		header.Set("X-Signature", fmt.Sprintf("sha256=%x", signature.Sum(nil)))
	}
	return header, nil
}
