package aks

import (
	"crypto/subtle"
	"path"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

const (
	// managedAudience is the application id that AKS has in every tenant.
	managedAudience = "6dae42f8-4368-4678-94ff-3960e28e3630"
	// objectIDExtra marks the users who signed in through Entra.
	objectIDExtra = "oid"
)

func audienceOf(cluster arm.Doc) string {
	if cluster.Bool("aadProfile.managed") {
		return managedAudience
	}
	return strings.ToLower(cluster.Text("aadProfile.serverAppID"))
}

// authenticate knows the local accounts' tokens, and Aksle's own for the cluster's audience.
func (s *Service) authenticate(view *resource.View, cluster *resource.Record, token string) *authenticationv1.UserInfo {
	for role, account := range clusterOf(cluster).Accounts {
		if subtle.ConstantTimeCompare([]byte(token), []byte(account.Token)) == 1 && checkLocalAccounts(cluster) == nil {
			return &authenticationv1.UserInfo{Username: accountSubjects[role].Name, Groups: accountSubjects[role].Groups}
		}
	}
	if !properties(cluster).Has("aadProfile") {
		return nil
	}
	caller, err := s.Directory.Authenticate(view, token, audienceOf(properties(cluster)))
	if err != nil {
		return nil
	}
	return &authenticationv1.UserInfo{
		Username: caller.ObjectID, Groups: caller.Groups, Extra: map[string]authenticationv1.ExtraValue{objectIDExtra: {caller.ObjectID}},
	}
}

// authorize allows what the cluster's settings give beyond its RBAC objects.
func (s *Service) authorize(view *resource.View, cluster *resource.Record, request authorizationv1.SubjectAccessReviewSpec) bool {
	p := properties(cluster)
	if !p.Bool("enableRBAC") {
		return true
	}
	if !slices.Contains(request.Extra[objectIDExtra], request.User) {
		return false
	}
	for _, group := range p.Texts("aadProfile.adminGroupObjectIDs") {
		if slices.Contains(request.Groups, strings.ToLower(group)) {
			return true
		}
	}
	action, scope := dataAction(cluster.ID, request)
	return p.Bool("aadProfile.enableAzureRBAC") && s.Directory.AllowsData(view, resource.Caller{ObjectID: request.User, Groups: request.Groups}, action, scope)
}

var dataVerbs = map[string]string{
	"get": "read", "list": "read", "watch": "read", "create": "write", "update": "write", "patch": "write", "delete": "delete", "deletecollection": "delete",
}

// dataAction names a Kubernetes request as Azure's roles do, such as managedClusters/apps/deployments/write.
func dataAction(cluster arm.ID, request authorizationv1.SubjectAccessReviewSpec) (action string, scope arm.ID) {
	verb := func(verb string) string {
		if known, ok := dataVerbs[verb]; ok {
			return known
		}
		return verb + "/action"
	}
	r := request.ResourceAttributes
	if r == nil {
		return ClusterType + "/nonResource/" + verb(request.NonResourceAttributes.Verb), cluster
	}
	if scope = cluster; r.Namespace != "" {
		scope = cluster.Child("namespaces", r.Namespace)
	}
	// Some of these arrive as GET, but none of them only reads.
	if slices.Contains([]string{"exec", "attach", "portforward", "proxy"}, r.Subresource) {
		return path.Join(ClusterType, r.Group, r.Resource, r.Subresource, "action"), scope
	}
	return path.Join(ClusterType, r.Group, r.Resource, verb(r.Verb)), scope
}
