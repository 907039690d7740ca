package flux

import (
	"context"
	"fmt"
	"strings"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	fluxkustomize "github.com/fluxcd/pkg/apis/kustomize"
	"github.com/fluxcd/pkg/ssa"
	"github.com/fluxcd/pkg/ssa/jsondiff"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/aksle-dev/aksle/internal/helm"
)

// driftedCondition says what a release whose drift is only reported differs in.
const driftedCondition = "Drifted"

// correctDrift compares the cluster with a release's manifest, if the spec asks for that.
func (h *helmPass) correctDrift(ctx context.Context, revision *helm.Revision) error {
	detection := h.hr.GetDriftDetection()
	if !detection.MustDetectChanges() {
		h.clearCondition(driftedCondition)
		return nil
	}
	objects, err := revision.Objects(h.actor)
	if err != nil {
		return err
	}
	options := ssa.ApplyOptions{ExclusionSelector: map[string]string{helmv2.DriftDetectionMetadataKey: helmv2.DriftDetectionDisabledValue}}
	for _, rule := range detection.Ignore {
		options.DriftIgnoreRules = append(options.DriftIgnoreRules, jsondiff.IgnoreRule{
			Paths: rule.Paths, Selector: selectorOf(rule.Target),
		})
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
