// Package extension is the type extensions: microsoft.flux, and Helm charts from the operator's catalogue.
package extension

import (
	"cmp"
	"strings"

	"github.com/Masterminds/semver/v3"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/arm/schema"
	"github.com/aksle-dev/aksle/internal/flux/setup"
	"github.com/aksle-dev/aksle/internal/providers/kubeconfiguration/oncluster"
	"github.com/aksle-dev/aksle/internal/source"
)

const (
	typeField        = "properties.extensionType"
	settings         = "properties.configurationSettings"
	pinnedVersion    = "properties.version"
	currentVersion   = "properties.currentVersion"
	releaseTrain     = "properties.releaseTrain"
	autoUpgrade      = "properties.autoUpgradeMinorVersion"
	autoUpgradeMode  = "properties.autoUpgradeMode"
	releaseNamespace = "properties.scope.cluster.releaseNamespace"
	targetNamespace  = "properties.scope.namespace.targetNamespace"
)

var (
	typeUnknown = arm.NewRule("extension-type-unknown", 400, "ExtensionTypeRegistrationGetFailed", arm.Inferred,
		"The extension type, or its release train, does not exist.")
	duplicateType = arm.NewRule("extension-duplicate-type", 400, "ValidationFailed", arm.Reported,
		"A cluster has a second extension of a type that is installed at cluster scope.")
)

// Type is the name of the resource type.
const Type = oncluster.Namespace + "/extensions"

// Service installs extensions.
type Service struct {
	oncluster.Access
	Tenant    string
	Catalogue Catalogue
	Fetcher   source.Fetcher
}

// state is an extension's private state.
type state struct {
	oncluster.Cleanup
	// Train is the release train of the current version.
	Train string `json:"train,omitempty"`
	// Rejected is a version whose automatic upgrade failed, and is not tried again.
	Rejected string `json:"rejected,omitempty"`
	// Flux is what microsoft.flux was last installed with. A write that fails earlier changes nothing.
	Flux *setup.Settings `json:"flux,omitempty"`
	// OwnIdentity was made for the extension, and goes with it.
	OwnIdentity arm.ID `json:"ownIdentity,omitempty"`
}

// Type declares the resource type.
func (s *Service) Type() *resource.Type {
	return oncluster.Declare(&resource.Type{
		Name: Type, Fields: &schema.Fields{Table: Type, Secret: []string{oncluster.ProtectedSettings}},
		// azurerm leaves out of a PATCH the settings that it wants removed.
		Pace: resource.Background, Patch: resource.PatchAll, PatchStatus: 202, PatchReplaces: []string{settings},
		Links:   []resource.Link{{Path: aksIdentity + ".resourceId", Type: identityType, Permission: "assign/action"}},
		Notices: standingNotices,
		Support: support, Present: oncluster.PresentProtected, Admit: s.admitExtension, Reconcile: s.install, Finalize: s.uninstall,
	})
}

func (s *Service) admitExtension(w *resource.Write) error {
	body := w.New.Body
	oncluster.KeepProtected(w)
	body.Ensure(settings)
	body.Default(releaseTrain, "Stable")
	body.Set("properties.isSystemExtension", false)
	body.Set("properties.statuses", w.OldBody().Get("properties.statuses"))
	body.Default("properties.statuses", []any{})
	resource.EditPrivate(w.New, func(s *state) { s.Rejected = "" })
	for _, admit := range []func(*resource.Write) error{s.admitType, s.admitScope, admitVersion, s.admitIdentity} {
		if err := admit(w); err != nil {
			return err
		}
	}
	if s.Catalogue.offer(body.Text(typeField)) == nil {
		return nil
	}
	_, err := valuesOf(body)
	return err
}

func (s *Service) admitType(w *resource.Write) error {
	name, train := w.New.Body.Text(typeField), w.New.Body.Text(releaseTrain)
	if name == "" {
		return oncluster.Invalid.Refuse(typeField, "The field %s is required.", typeField)
	}
	offer := s.Catalogue.offer(name)
	if offer == nil && wellKnown[strings.ToLower(name)] == "" {
		return typeUnknown.Refuse(typeField, "There is no extension type %q. The server's operator adds types with --extensions.", name)
	}
	if offer != nil && offer.train(train) == "" {
		return typeUnknown.Refuse(releaseTrain, "The extension type %s has no release train %q. It has %s.", name, train, offer.trains())
	}
	return oncluster.RefuseChange(w, typeField)
}

func namespaceOf(extension *resource.Record) string {
	return cmp.Or(extension.Body.Text(targetNamespace), extension.Body.Text(releaseNamespace))
}

func (s *Service) admitScope(w *resource.Write) error {
	body := w.New.Body
	name := body.Text(typeField)
	body.DeleteEmpty("properties.scope.namespace", "properties.scope.cluster", "properties.scope")
	if !body.Has("properties.scope") && w.Old != nil {
		body.Set("properties.scope", w.Old.Body.Get("properties.scope"))
	}
	confined := body.Has(targetNamespace)
	switch offer := s.Catalogue.offer(name); {
	case confined && body.Has(releaseNamespace):
		return oncluster.Invalid.Refuse("properties.scope", "An extension's scope is either cluster or namespace.")
	case confined && isFlux(w.New):
		return oncluster.Invalid.Refuse("properties.scope", "The extension type %s can be installed only at cluster scope.", name)
	case confined:
	case offer != nil:
		body.Default(releaseNamespace, offer.Namespace)
	default:
		body.Default(releaseNamespace, wellKnown[strings.ToLower(name)])
	}
	if err := cmp.Or(oncluster.CheckLabel("properties.scope", namespaceOf(w.New)),
		oncluster.RefuseChange(w, releaseNamespace, targetNamespace)); err != nil {
		return err
	}
	for _, other := range w.Tx.List(Type, w.ID.Parent()) {
		if other.ID.Is(w.ID) || !other.Body.Is(typeField, name) {
			continue
		}
		if !confined || !other.Body.Has(targetNamespace) || namespaceOf(other) == namespaceOf(w.New) {
			return duplicateType.Refuse(typeField,
				"The cluster already has the extension %q of type %s. A second needs both at namespace scope, in different namespaces.",
				other.ID.Name(), name)
		}
	}
	if s.Catalogue.offer(name) != nil && chartutil.ValidateReleaseName(releaseName(w.New)) != nil {
		return oncluster.Invalid.Refuse("name",
			"The name %q becomes that of a Helm release, so it must be letters, digits, and inner hyphens and dots.", w.ID.Name())
	}
	return nil
}

// admitVersion lets a pinned version and automatic upgrades exclude each other.
// Where an update leaves both, the one that it changed wins.
func admitVersion(w *resource.Write) error {
	body, old := w.New.Body, w.OldBody()
	if mode := body.Text(autoUpgradeMode); mode != "" && mode != old.Text(autoUpgradeMode) {
		body.Set(autoUpgrade, mode != "none")
	}
	body.Default(autoUpgrade, !body.Has(pinnedVersion))
	version := body.Text(pinnedVersion)
	switch {
	case version == "" || !body.Bool(autoUpgrade):
	case old.Bool(autoUpgrade):
		body.Set(autoUpgrade, false)
	case version == old.Text(pinnedVersion):
		body.Delete(pinnedVersion)
	default:
		return oncluster.Invalid.Refuse(pinnedVersion, "A version can be pinned only if autoUpgradeMinorVersion is false.")
	}
	if body.Bool(autoUpgrade) == body.Is(autoUpgradeMode, "none") {
		body.Delete(autoUpgradeMode)
	}
	if _, err := semver.NewVersion(version); version != "" && err != nil {
		return oncluster.Invalid.Refuse(pinnedVersion, "The version %q is not of the form 1.2.3.", version)
	}
	return nil
}

// support says what becomes of each top-level property. Those not listed are only stored.
var support = map[string]string{
	"aksAssignedIdentity":            "Acted on: the extension's principal on AKS.",
	"autoUpgradeMinorVersion":        "Acted on.",
	"autoUpgradeMode":                "Acted on.",
	"configurationProtectedSettings": "Acted on: Helm values. Never returned.",
	"configurationSettings":          "Acted on: Helm values. For `microsoft.flux`: its controllers, multi-tenancy and strict substitution.",
	"currentVersion":                 "Reported. For `microsoft.flux`, one of Azure's releases.",
	"errorInfo":                      "Reported.",
	"extensionType":                  "Acted on for `microsoft.flux` and the catalogue's types. Others install nothing, and say so.",
	"isSystemExtension":              "Reported.",
	"provisioningState":              "Reported.",
	"releaseTrain":                   "Acted on.",
	"scope":                          "Acted on.",
	"statuses":                       "Reported.",
	"version":                        "Acted on.",
}
