package asaks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/kubernetes/pkg/apis/core"

	"github.com/aksle-dev/aksle/internal/controlplane"
	"github.com/aksle-dev/aksle/internal/nodes"
)

const reservedPrefix = "kubernetes.azure.com/"

// NodeGuard is the admission plugin that keeps users from changing the labels and taints that a node has from AKS.
type NodeGuard struct{}

// Handles implements admission.Interface.
func (NodeGuard) Handles(operation admission.Operation) bool { return operation == admission.Update }

// Validate implements admission.ValidationInterface.
func (NodeGuard) Validate(_ context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	node, isNode := a.GetObject().(*core.Node)
	old, wasNode := a.GetOldObject().(*core.Node)
	if !isNode || !wasNode || managesNodes(a.GetUserInfo()) {
		return nil
	}
	refusal := cmp.Or(checkOwn(old.Labels, node.Labels), checkOwn(old.Annotations, node.Annotations), checkLabels(old, node),
		checkTaints(old, node))
	if refusal != "" {
		return admission.NewForbidden(a, errors.New("aks-node-validating-webhook.azmk8s.io denied the request: "+refusal))
	}
	return nil
}

func managesNodes(caller user.Info) bool {
	return caller.GetName() == controlplane.ServiceUser || slices.Contains(caller.GetGroups(), user.NodesGroup) ||
		serviceaccount.MatchesUsername(metav1.NamespaceSystem, "node-controller", caller.GetName())
}

// checkOwn guards what says that a node is simulated, and which of its labels are the pool's.
func checkOwn(before, after map[string]string) (refusal string) {
	for key := range sets.KeySet(before).Union(sets.KeySet(after)) {
		if strings.HasPrefix(key, "aksle.dev/") && before[key] != after[key] {
			return fmt.Sprintf("%q is Aksle's own, and cannot be added, changed or removed", key)
		}
	}
	return ""
}

func checkLabels(old, node *core.Node) (refusal string) {
	managed := nodes.ManagedOf(old).Labels
	for _, key := range sets.List(sets.KeySet(old.Labels).Union(sets.KeySet(node.Labels))) {
		before, had := old.Labels[key]
		after, has := node.Labels[key]
		switch {
		case before == after && had == has:
		case strings.HasPrefix(key, reservedPrefix):
			return fmt.Sprintf("the label %q is AKS's own, and cannot be added, changed or removed", key)
		case slices.Contains(managed, key):
			return fmt.Sprintf("the label %q is set by the node pool %q, and cannot be changed on a node", key, old.Labels["agentpool"])
		}
	}
	return ""
}

func checkTaints(old, node *core.Node) (refusal string) {
	managed := nodes.ManagedOf(old).Taints
	for _, taint := range old.Spec.Taints {
		key := nodes.TaintKey(corev1.Taint{Key: taint.Key, Effect: corev1.TaintEffect(taint.Effect)})
		kept := slices.ContainsFunc(node.Spec.Taints, func(other core.Taint) bool {
			return other.MatchTaint(taint) && other.Value == taint.Value
		})
		if !kept && slices.Contains(managed, key) {
			return fmt.Sprintf("the taint %q is set by the node pool %q, and cannot be changed on a node", key, old.Labels["agentpool"])
		}
	}
	return ""
}
