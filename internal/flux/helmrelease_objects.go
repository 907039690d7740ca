package flux

import (
	"context"
	"fmt"
	"strings"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	fluxkustomize "github.com/fluxcd/pkg/apis/kustomize"
	"github.com/fluxcd/pkg/ssa"
	"github.com/fluxcd/pkg/ssa/jsondiff"
	"github.com/fluxcd/pkg/ssa/normalize"
	ssautils "github.com/fluxcd/pkg/ssa/utils"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/aksle-dev/aksle/internal/helm"
	"github.com/aksle-dev/aksle/internal/kube"
	"github.com/aksle-dev/aksle/internal/source"
)

// driftedCondition says what a release whose drift is only reported differs in.
const driftedCondition = "Drifted"

// applyChartCRDs installs a chart's definitions, which Helm itself never upgrades.
func applyChartCRDs(ctx context.Context, c *kube.Cluster, chart source.Tree, policy helmv2.CRDsPolicy) error {
	if policy != helmv2.Create && policy != helmv2.CreateReplace {
		return nil
	}
	definitions, err := helm.CRDs(ctx, chart)
	if err != nil {
		return err
	}
	for _, definition := range definitions {
		if policy == helmv2.CreateReplace {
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

// correctDrift compares the cluster with a release's manifest, if the spec asks for that.
func (h *helmPass) correctDrift(ctx context.Context, revision *helm.Revision) error {
	detection := h.hr.GetDriftDetection()
	if !detection.MustDetectChanges() {
		h.clearCondition(driftedCondition)
		return nil
	}
	objects, err := ssautils.ReadObjects(strings.NewReader(revision.Manifest))
	if err != nil {
		return err
	}
	h.actor.SettleNamespaces(objects, revision.Namespace)
	ssautils.SetCommonMetadata(objects, map[string]string{"app.kubernetes.io/managed-by": "Helm"},
		map[string]string{"meta.helm.sh/release-name": revision.Name, "meta.helm.sh/release-namespace": revision.Namespace})
	if err := normalize.UnstructuredList(objects); err != nil {
		return err
	}
	options := ssa.ApplyOptions{ExclusionSelector: map[string]string{helmv2.DriftDetectionMetadataKey: helmv2.DriftDetectionDisabledValue}}
	for _, rule := range detection.Ignore {
		options.DriftIgnoreRules = append(options.DriftIgnoreRules, jsondiff.IgnoreRule{Paths: rule.Paths, Selector: selectorOf(rule.Target)})
	}
	corrector, warnOnly := h.actor, detection.GetMode() == helmv2.DriftDetectionWarn
	if warnOnly {
		corrector = corrector.DryRun()
	}
	changes, _, err := corrector.ApplyAll(ctx, objects, helm.FieldManager, options)
	if err != nil {
		return fmt.Errorf("correct drift: %w", err)
	}
	byAction := changes.ToGroupedMap()
	if drifted := append(byAction[ssa.CreatedAction], byAction[ssa.ConfiguredAction]...); warnOnly && len(drifted) > 0 {
		h.setCondition(driftedCondition, metav1.ConditionTrue, "DriftDetected",
			"These differ from the release: "+strings.Join(drifted, ", "))
	} else {
		h.setCondition(driftedCondition, metav1.ConditionFalse, "NoDriftDetected", "The cluster matches the release")
	}
	return nil
}

func selectorOf(target *fluxkustomize.Selector) *jsondiff.Selector {
	if target == nil {
		return nil
	}
	return &jsondiff.Selector{
		Group: target.Group, Version: target.Version, Kind: target.Kind, Name: target.Name, Namespace: target.Namespace,
		AnnotationSelector: target.AnnotationSelector, LabelSelector: target.LabelSelector,
	}
}
