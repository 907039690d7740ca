package helm

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

// maxHistory caps a release's records, unpacked. Whoever may write a Secret can forge one.
const maxHistory = 128 << 20

// Revision is one recorded version of a release.
type Revision struct{ *releasev1.Release }

// MadeFrom reports whether this revision, deployed or not, came from the desired state.
func (r *Revision) MadeFrom(desired Desired) bool { return r.Labels[digestLabel] == desired.Digest() }

// Deployed reports whether this revision is the one in force.
func (r *Revision) Deployed() bool { return r.Info.Status == common.StatusDeployed }

// Is reports whether this revision is deployed and made from the desired state.
func (r *Revision) Is(desired Desired) bool { return r.Deployed() && r.MadeFrom(desired) }

// Installed reports whether a history ends in a release that has not been removed.
func Installed(history []*Revision) bool {
	return len(history) > 0 && history[0].Info.Status != common.StatusUninstalled
}

// History returns the release's revisions, the newest first. Helm's own reader would unpack them without a cap.
func (r Release) History(ctx context.Context) ([]*Revision, error) {
	client, err := corev1client.NewForConfig(r.Config)
	if err != nil {
		return nil, err
	}
	selector, err := labels.ValidatedSelectorFromSet(labels.Set{"owner": "helm", "name": r.Name})
	if err != nil {
		return nil, fmt.Errorf("%q cannot be the name of a release: %w", r.Name, err)
	}
	secrets, err := client.Secrets(cmp.Or(r.StorageNamespace, r.Namespace)).List(ctx,
		metav1.ListOptions{LabelSelector: selector.String()})
	if err != nil {
		return nil, fmt.Errorf("read the history of release %s: %w", r.Name, err)
	}
	var history []*Revision
	budget := &io.LimitedReader{N: maxHistory}
	for _, secret := range secrets.Items {
		record := unpack(secret.Data["release"], budget)
		if budget.N <= 0 {
			return nil, fmt.Errorf("the history of release %s is larger than the limit of %d MiB", r.Name, maxHistory>>20)
		}
		if record != nil {
			record.Labels = secret.Labels
			history = append(history, &Revision{record})
		}
	}
	slices.SortFunc(history, func(a, b *Revision) int { return b.Version - a.Version })
	return history, nil
}

// unpack returns nil for a damaged record, which Helm passes over too.
func unpack(stored []byte, budget *io.LimitedReader) (record *releasev1.Release) {
	var err error
	if budget.R, err = gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(stored))); err != nil {
		return nil
	}
	if json.NewDecoder(budget).Decode(&record) != nil || record == nil || record.Info == nil || record.Chart == nil ||
		record.Chart.Metadata == nil {
		return nil
	}
	return record
}
