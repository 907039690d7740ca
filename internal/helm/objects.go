package helm

import (
	"context"
	"fmt"
	"strings"

	"github.com/fluxcd/pkg/ssa/normalize"
	ssautils "github.com/fluxcd/pkg/ssa/utils"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/aksle-dev/aksle/internal/kube"
	"github.com/aksle-dev/aksle/internal/source"
)

// ApplyCRDs installs a chart's definitions, which Helm itself never upgrades.
func ApplyCRDs(ctx context.Context, c *kube.Cluster, chart source.Tree, replace bool) error {
	definitions, err := crdsOf(ctx, chart)
	if err != nil {
		return err
	}
	for _, definition := range definitions {
		if replace {
			_, err = c.Put(ctx, definition)
		} else {
			err = c.Create(ctx, definition.DeepCopy())
		}
		if err != nil && !apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("install definition %s: %w", definition.GetName(), err)
		}
	}
	return c.AwaitServed(ctx, definitions)
}

// Objects returns what the revision has put into a cluster, as Helm would apply it again.
func (r *Revision) Objects(cluster *kube.Cluster) ([]*unstructured.Unstructured, error) {
	objects, err := ssautils.ReadObjects(strings.NewReader(r.Manifest))
	if err != nil {
		return nil, err
	}
	cluster.SettleNamespaces(objects, r.Namespace)
	ssautils.SetCommonMetadata(objects, map[string]string{"app.kubernetes.io/managed-by": "Helm"},
		map[string]string{"meta.helm.sh/release-name": r.Name, "meta.helm.sh/release-namespace": r.Namespace})
	return objects, normalize.UnstructuredList(objects)
}
