// Package binding is the two types that tie another resource to a cluster: trusted access role bindings, and identity bindings.
package binding

import (
	"cmp"
	"context"
	"path"
	"regexp"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/arm/schema"
	"github.com/aksle-dev/aksle/internal/kube"
	"github.com/aksle-dev/aksle/internal/notice"
	"github.com/aksle-dev/aksle/internal/providers/aks/inside"
	"github.com/aksle-dev/aksle/internal/providers/aks/model"
	"github.com/aksle-dev/aksle/internal/providers/aks/present"
)

const (
	trustedType = model.ClusterType + "/trustedAccessRoleBindings"
	trustedPage = "aks:trusted-access-feature"
	maxTrusted  = 8
)

var (
	trustedName = arm.NewRule("trusted-name", 400, "InvalidParameter", arm.Inferred,
		"A trusted access binding's name is not up to 24 letters, digits and hyphens.").From(trustedPage)
	trustedLimit = arm.NewRule("trusted-limit", 400, "BadRequest", arm.Inferred,
		"A cluster has more than 8 trusted access bindings.").From(trustedPage)
	sourceMissing = arm.NewRule("trusted-source-missing", 400, "InvalidParameter", arm.Inferred,
		"A trusted access binding's source does not exist.").From(trustedPage)
	sourceFixed = arm.NewRule("trusted-source-fixed", 400, "PropertyChangeNotAllowed", arm.Inferred,
		"A trusted access binding's source changes.").From(trustedPage)
	roleInvalid = arm.NewRule("trusted-role", 400, "InvalidParameter", arm.Inferred,
		"A trusted access binding has no role, or one that its source's type lacks.").From(trustedPage)
	bindingMissing = arm.NewRule("binding-missing", 404, "NotFound", arm.Recorded, "The cluster has no such binding.")

	trustedNamePattern = regexp.MustCompile(`^[-A-Za-z0-9]{1,24}$`)
)

func missing(id arm.ID) error {
	return bindingMissing.Refuse("", "The cluster %q has no binding %q.", id.Parent().Name(), id.Name())
}

// TrustedAccess declares the bindings that give another service roles in a cluster.
func TrustedAccess(use inside.Use) *resource.Type {
	return use.Declare(&resource.Type{
		Name: trustedType, Fields: &schema.Fields{Table: trustedType}, Admit: admitTrusted, Missing: missing, Present: present.Child,
		Support: map[string]string{
			"provisioningState": "Reported.", "roles": "Acted on: a ClusterRole with an outline of Azure's rules.",
			"sourceResourceId": "Acted on: its identity is bound to that role.",
		},
		Notices: func(*resource.View, *resource.Record) []notice.Notice {
			return []notice.Notice{{Kind: notice.Skipped, Subject: "sourceResourceId",
				Message: "The service that this binding trusts does not run here, so it never calls the cluster. Try its work on Azure."}}
		},
	}, bind, unbind)
}

func admitTrusted(w *resource.Write) error {
	const sourcePath = "properties.sourceResourceId"
	source := arm.CleanID(w.New.Body.Text(sourcePath))
	inGroupHere := source.Group() != "" && arm.Same(source.Subscription(), w.ID.Subscription())
	switch {
	case !trustedNamePattern.MatchString(w.ID.Name()):
		return trustedName.Refuse("name", "The name %q must be 1 to 24 letters, digits and hyphens.", w.ID.Name())
	case len(w.Tx.List(trustedType, w.ID.Parent())) > maxTrusted:
		return trustedLimit.Refuse("", "A cluster may have %d trusted access bindings.", maxTrusted)
	case w.Old != nil && !source.Is(arm.CleanID(w.OldBody().Text(sourcePath))):
		return sourceFixed.Refuse(sourcePath, "The source cannot change. Make a new binding instead.")
	case source.Type() == "" || w.Old == nil && inGroupHere && w.Tx.Get(source) == nil:
		return sourceMissing.Refuse(sourcePath, "There is no resource %q.", w.New.Body.Text(sourcePath))
	}
	return checkRoles(source.Type(), w.New.Body.Texts("properties.roles"))
}

// checkRoles takes any role of a service that it does not know: Azure adds to them.
func checkRoles(sourceType string, names []string) error {
	if len(names) == 0 {
		return roleInvalid.Refuse("properties.roles", "A binding needs at least one role.")
	}
	for _, name := range names {
		owner := path.Dir(name)
		closed := slices.ContainsFunc(roles, func(r role) bool { return arm.Same(r.sourceType, owner) && r.allListed })
		if !arm.ID(sourceType).Within(arm.ID(owner)) || closed && findRole(name) == nil {
			return roleInvalid.Refuse("properties.roles",
				"%s has no role %q. The region's trustedAccessRoles lists them, and each is named TYPE/NAME.", sourceType, name)
		}
	}
	return nil
}

func trustedMeta(record *resource.Record) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: "aks:trustedaccessrole:" + arm.Fold(record.ID.Name())}
}

func bind(ctx context.Context, w *resource.Work, cluster *kube.Cluster) error {
	p, meta := model.Properties(w.Record), trustedMeta(w.Record)
	granted, user := &rbacv1.ClusterRole{ObjectMeta: meta}, p.Text("sourceResourceId")
	for _, name := range p.Texts("roles") {
		if r := findRole(name); r != nil {
			granted.Rules = append(granted.Rules, r.rules...)
		}
	}
	if source := w.Repository.Current().Get(arm.CleanID(user)); source != nil {
		user = cmp.Or(source.Body.Text("identity.principalId"), user)
	}
	if _, err := cluster.Put(ctx, granted); err != nil {
		return err
	}
	_, err := cluster.Put(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: meta, RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: meta.Name},
		Subjects: []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: user}},
	})
	return err
}

func unbind(ctx context.Context, w *resource.Work, cluster *kube.Cluster) error {
	meta := trustedMeta(w.Record)
	return cmp.Or(client.IgnoreNotFound(cluster.Delete(ctx, &rbacv1.ClusterRoleBinding{ObjectMeta: meta})),
		client.IgnoreNotFound(cluster.Delete(ctx, &rbacv1.ClusterRole{ObjectMeta: meta})))
}
