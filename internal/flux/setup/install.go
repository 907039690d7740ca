package setup

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/aksle-dev/aksle/internal/kube"
)

// standInLabel makes a pod ready without its image, on either kind of node.
const standInLabel = "aksle.dev/stand-in"

// component is one of the extension's Deployments, with what Azure's requests.
type component struct{ name, version, cpu, memory string }

var components = []component{
	{SourceController, "v1.7.4", "50m", "64Mi"},
	{KustomizeController, "v1.7.3", "100m", "64Mi"},
	{HelmController, "v1.4.5", "100m", "64Mi"},
	{NotificationController, "v1.7.5", "100m", "64Mi"},
	{ImageReflectorController, "v1.0.4", "100m", "64Mi"},
	{ImageAutomationController, "v1.0.4", "100m", "64Mi"},
	// These are Azure's own, and have the extension's version.
	{"fluxconfig-agent", "", "10m", "60Mi"},
	{"fluxconfig-controller", "", "10m", "60Mi"},
}

// Install brings a cluster into line with the settings. Two must not run at once on one cluster.
func Install(ctx context.Context, cluster *kube.Cluster, s Settings) error {
	if err := InstallDefinitions(ctx, cluster); err != nil {
		return err
	}
	native, err := RunsFlux(ctx, cluster)
	if err != nil {
		return err
	}
	if s.AtEdge {
		if err := s.publish(ctx, cluster); err != nil {
			return err
		}
	}
	if s.Namespace != "" {
		if err := cluster.EnsureNamespace(ctx, s.Namespace); err != nil {
			return err
		}
	}
	if native {
		s.Namespace = ""
	}
	return s.installComponents(ctx, cluster)
}

// Remove takes out all but the namespace and the definitions, with which every object of their kinds would go.
func Remove(ctx context.Context, cluster *kube.Cluster, atEdge bool) error {
	if atEdge {
		if err := cluster.Delete(ctx, edgeMap()); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("remove Flux's settings: %w", err)
		}
	}
	return Settings{}.installComponents(ctx, cluster)
}

func (s Settings) installComponents(ctx context.Context, cluster *kube.Cluster) error {
	var existing appsv1.DeploymentList
	if err := cluster.List(ctx, &existing, client.MatchingLabels{partOfLabel: "flux"}); err != nil {
		return fmt.Errorf("list Flux's Deployments: %w", err)
	}
	wanted := map[client.ObjectKey]*appsv1.Deployment{}
	for _, c := range components {
		if s.Namespace != "" && s.Runs(c.name) {
			wanted[client.ObjectKey{Namespace: s.Namespace, Name: c.name}] = s.deployment(c)
		}
	}
	var stale []client.Object
	for _, have := range existing.Items {
		id := client.ObjectKeyFromObject(&have)
		switch want := wanted[id]; {
		case !isOnlyOurs(&have), want != nil && want.Annotations[digestAnnotation] == have.Annotations[digestAnnotation]:
			delete(wanted, id)
		case want == nil:
			stale = append(stale, &have, accountOf(&have))
		}
	}
	var fresh []client.Object
	for _, deployment := range wanted {
		fresh = append(fresh, accountOf(deployment), deployment)
	}
	// A tenant at home in the namespace could act as these accounts.
	if binding := s.binding(); s.Namespace == "" || s.AtEdge || slices.Contains(s.Tenants, s.Namespace) {
		stale = append(stale, binding)
	} else {
		fresh = append(fresh, binding)
	}
	for _, object := range stale {
		if err := cluster.Delete(ctx, object); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("remove %s: %w", object.GetName(), err)
		}
	}
	for _, object := range fresh {
		if _, err := cluster.Put(ctx, object); err != nil {
			return err
		}
	}
	return nil
}

// MakeWay lets the pods of Flux's own Deployments run, where those were applied over ours and have kept our label.
func MakeWay(ctx context.Context, cluster *kube.Cluster) error {
	var existing appsv1.DeploymentList
	if err := cluster.List(ctx, &existing, client.MatchingLabels{partOfLabel: "flux"}); err != nil {
		return fmt.Errorf("list Flux's Deployments: %w", err)
	}
	unlabel := client.RawPatch(types.MergePatchType,
		fmt.Appendf(nil, `{"spec": {"template": {"metadata": {"labels": {%q: null}}}}}`, standInLabel))
	for _, have := range existing.Items {
		if !isOnlyOurs(&have) && have.Spec.Template.Labels[standInLabel] != "" {
			if err := cluster.Patch(ctx, &have, unlabel); err != nil {
				return fmt.Errorf("hand %s over to Flux: %w", have.Name, err)
			}
		}
	}
	return nil
}

// isOnlyOurs is false for a Deployment of Flux's own, also one that was applied over ours.
func isOnlyOurs(deployment *appsv1.Deployment) bool {
	containers := deployment.Spec.Template.Spec.Containers
	return deployment.Labels[managedByLabel] == kube.FieldManager && len(containers) == 1 && len(containers[0].Args) == 0
}

func accountOf(deployment *appsv1.Deployment) *corev1.ServiceAccount {
	return &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: deployment.Namespace, Name: deployment.Name, Labels: ownLabels()}}
}

// binding gives the two accounts their rights on Azure, since repositories name them in serviceAccountName.
func (s Settings) binding() *rbacv1.ClusterRoleBinding {
	return &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "aksle:flux-reconciler", Labels: ownLabels()},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects: []rbacv1.Subject{
			{Kind: rbacv1.ServiceAccountKind, Namespace: s.Namespace, Name: KustomizeController},
			{Kind: rbacv1.ServiceAccountKind, Namespace: s.Namespace, Name: HelmController},
		},
	}
}

func (s Settings) deployment(c component) *appsv1.Deployment {
	image := "mcr.microsoft.com/oss/v2/fluxcd/" + c.name + ":" + c.version
	if c.version == "" {
		image = "mcr.microsoft.com/azurek8sflux/" + c.name + ":" + s.Version
	}
	replicas, podLabels := int32(1), map[string]string{"app": c.name, standInLabel: "true"}
	if s.AtEdge {
		replicas, podLabels = 0, map[string]string{"app": c.name}
	}
	deployment := &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: c.name, Labels: ownLabels()},
		Spec: appsv1.DeploymentSpec{
			Replicas: &replicas, Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": c.name}},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: podLabels}, Spec: corev1.PodSpec{
				ServiceAccountName: c.name, NodeSelector: map[string]string{corev1.LabelOSStable: "linux"},
				Tolerations: []corev1.Toleration{{Key: "CriticalAddonsOnly", Operator: corev1.TolerationOpExists}},
				Containers: []corev1.Container{{
					Name: "manager", Image: image,
					Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
						corev1.ResourceCPU: resource.MustParse(c.cpu), corev1.ResourceMemory: resource.MustParse(c.memory),
					}},
					SecurityContext: &corev1.SecurityContext{
						AllowPrivilegeEscalation: new(false), RunAsNonRoot: new(true), ReadOnlyRootFilesystem: new(true),
						Capabilities:   &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
						SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
					},
				}},
			}},
		},
	}
	// As in Flux's own manifests, which could not be applied over another strategy.
	if c.name == SourceController {
		deployment.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
	}
	deployment.Annotations = map[string]string{digestAnnotation: digestOf([]byte(deployment.String()))}
	return deployment
}
