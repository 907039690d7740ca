package extension

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/flux/setup"
	"github.com/aksle-dev/aksle/internal/providers/kubeconfiguration/oncluster"
	"github.com/aksle-dev/aksle/internal/source"
)

const typesType = oncluster.Namespace + "/extensionTypes"

var typeMissing = arm.NewRule("extension-type-missing", 404, "ResourceNotFound", arm.Inferred,
	"An extension type, or a version of one, is read that does not exist.")

// Routes list the extension types and their versions. The answer is the same for every region and cluster.
func (s *Service) Routes() (routes []resource.Action) {
	for _, scope := range []string{
		"subscriptions/*/providers/" + oncluster.Namespace + "/locations/*",
		"subscriptions/*/resourceGroups/*/providers/" + oncluster.ManagedClusterType + "/*/providers/" + oncluster.Namespace,
		"subscriptions/*/resourceGroups/*/providers/" + oncluster.ConnectedClusterType + "/*/providers/" + oncluster.Namespace,
	} {
		route := func(path, summary string, read func(context.Context, *resource.Call, []string) (any, error)) resource.Action {
			return resource.Action{
				Method: http.MethodGet, Path: scope + path, Summary: summary,
				Read: func(ctx context.Context, call *resource.Call) (any, error) {
					return read(ctx, call, call.Args[strings.Count(scope, "*"):])
				},
			}
		}
		routes = append(routes,
			route("/extensionTypes", "Lists the extension types.", s.listTypes),
			route("/extensionTypes/*", "Gets an extension type.", s.readType),
			route("/extensionTypes/*/versions", "Lists the versions of an extension type.", s.listVersions),
			route("/extensionTypes/*/versions/*", "Gets a version of an extension type.", s.readVersion))
	}
	return routes
}

func (s *Service) listTypes(_ context.Context, call *resource.Call, _ []string) (any, error) {
	names := slices.Collect(maps.Keys(wellKnown))
	for _, offer := range s.Catalogue.Extensions {
		names = append(names, strings.ToLower(offer.Type))
	}
	slices.Sort(names)
	var all []any
	for _, name := range slices.Compact(names) {
		all = append(all, s.describeType(arm.CleanID(call.Path).Child(name), name))
	}
	return arm.Doc{"value": all}, nil
}

func (s *Service) readType(_ context.Context, call *resource.Call, args []string) (any, error) {
	if err := s.checkKnown(args[0]); err != nil {
		return nil, err
	}
	return s.describeType(arm.CleanID(call.Path), strings.ToLower(args[0])), nil
}

func (s *Service) checkKnown(name string) error {
	if s.Catalogue.offer(name) == nil && wellKnown[strings.ToLower(name)] == "" {
		return typeMissing.Refuse("", "There is no extension type %q. The server's operator adds types with --extensions.", name)
	}
	return nil
}

func (s *Service) describeType(id arm.ID, name string) arm.Doc {
	namespace, publisher, description := wellKnown[name], "Microsoft", "Accepted, but nothing is installed."
	if offer := s.Catalogue.offer(name); offer != nil {
		namespace, publisher, description = offer.Namespace, "The server's operator", "Installs the Helm chart "+offer.Chart+"."
	} else if name == fluxExtension {
		description = "GitOps with Flux " + setup.FluxVersion + "."
	}
	return arm.Doc{"id": string(id), "name": name, "type": typesType, "properties": arm.Doc{
		"extensionType": name, "description": description, "publisher": publisher, "isSystemExtension": false,
		"isManagedIdentityRequired": false, "supportedClusterTypes": []string{"Connectedclusters", "Managedclusters"},
		"supportedScopes": arm.Doc{
			"defaultScope":         "cluster",
			"clusterScopeSettings": arm.Doc{"allowMultipleInstances": false, "defaultReleaseNamespace": namespace},
		},
	}}
}

func (s *Service) listVersions(ctx context.Context, call *resource.Call, args []string) (any, error) {
	versions, err := s.versionsOf(ctx, args[0], cmp.Or(call.Query.Get("releaseTrain"), "Stable"))
	if major := call.Query.Get("majorVersion"); major != "" {
		versions = source.InRange(versions, "^"+major+".x-0")
	}
	if arm.Same(call.Query.Get("showLatest"), "true") {
		versions = versions[:min(1, len(versions))]
	}
	all := []any{}
	for _, version := range versions {
		all = append(all, describeVersion(arm.CleanID(call.Path).Child(version), version))
	}
	return arm.Doc{"value": all}, err
}

func (s *Service) readVersion(ctx context.Context, call *resource.Call, args []string) (any, error) {
	versions, err := s.versionsOf(ctx, args[0], "")
	if err != nil {
		return nil, err
	}
	if !slices.Contains(versions, args[1]) && (!arm.Same(args[0], fluxExtension) || fluxIn(args[1]) == "") {
		return nil, typeMissing.Refuse("", "The extension type %s has no version %q.", args[0], args[1])
	}
	return describeVersion(arm.CleanID(call.Path), args[1]), nil
}

func describeVersion(id arm.ID, version string) arm.Doc {
	return arm.Doc{"id": string(id), "name": version, "type": typesType + "/versions", "properties": arm.Doc{
		"version": version, "unsupportedKubernetesVersions": arm.Doc{},
	}}
}

var versionsUnavailable = arm.NewRule("extension-versions-unavailable", 400, "ExtensionTypeRegistrationGetFailed", arm.Own,
	"The versions of an extension type are read, and its chart repository does not answer.")

// versionsOf gives the newest first. With no train, they are those of all trains.
func (s *Service) versionsOf(ctx context.Context, name, train string) ([]string, error) {
	offer := s.Catalogue.offer(name)
	if arm.Same(name, fluxExtension) {
		return fluxVersions(), nil
	}
	if offer == nil {
		return nil, s.checkKnown(name)
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	versions, err := s.fetcher().ChartVersions(ctx, offer.repository(), offer.Chart)
	if err != nil {
		return nil, versionsUnavailable.Refuse("", "The versions of %s cannot be listed: %v.", offer.Type, err)
	}
	if train == "" {
		return source.InRange(versions, strings.Join(slices.Collect(maps.Values(offer.ReleaseTrains)), " || ")), nil
	}
	return source.InRange(versions, offer.train(train)), nil
}
