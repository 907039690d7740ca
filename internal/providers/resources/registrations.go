package resources

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

var unregistered = arm.NewRule("provider-unregistered", 409, "MissingSubscriptionRegistration", arm.Reported,
	"The subscription has unregistered the provider. All start out registered.")

// namespaces are those that clients expect to find. azurerm 3 stops if one of its own is missing, or in another case.
var namespaces = append([]string{"microsoft.insights"}, strings.Fields(strings.ReplaceAll(`
	.AVS .AlertsManagement .ApiManagement .App .AppConfiguration .AppPlatform .Authorization .Automation .Blueprint .BotService
	.Cache .Cdn .CognitiveServices .Compute .ContainerInstance .ContainerRegistry .ContainerService .CostManagement
	.CustomProviders .DBforMariaDB .DBforMySQL .DBforPostgreSQL .Dashboard .DataFactory .DataLakeAnalytics .DataLakeStore
	.DataMigration .DataProtection .Databricks .DesktopVirtualization .DevTestLab .Devices .DocumentDB .EventGrid .EventHub
	.ExtendedLocation .GuestConfiguration .HDInsight .HealthcareApis .KeyVault .Kubernetes .KubernetesConfiguration .Kusto
	.Logic .MachineLearningServices .Maintenance .ManagedIdentity .ManagedServices .Management .Maps .MarketplaceOrdering
	.Media .MixedReality .Monitor .Network .NotificationHubs .OperationalInsights .OperationsManagement .PolicyInsights
	.PowerBIDedicated .RecoveryServices .Relay .Resources .Search .Security .SecurityInsights .ServiceBus .ServiceFabric
	.SignalRService .Sql .Storage .StreamAnalytics .TimeSeriesInsights .Web`, ".", "Microsoft."))...)

func unregisteredID(namespace string) arm.ID { return arm.ID("/unregistered/" + namespace) }

func (s *Service) providerRoutes() []resource.Action {
	return []resource.Action{
		get("providers/*/operations", s.listPermissions),
		get("subscriptions/*/providers", func(c *resource.Call) (any, error) {
			var providers []arm.Doc
			for _, namespace := range namespaces {
				providers = append(providers, s.provider(c.View, namespace))
			}
			return listOf(providers...), nil
		}),
		get("subscriptions/*/providers/*", func(c *resource.Call) (any, error) {
			namespace, err := spellNamespace(c.Args[1])
			return s.provider(c.View, namespace), err
		}),
		s.registration("register", "Registers a provider.", func(tx *resource.Tx, id arm.ID) { tx.Delete(id) }),
		s.registration("unregister", "Unregisters a provider.", func(tx *resource.Tx, id arm.ID) {
			tx.Put(&resource.Record{ID: id, Type: "unregistered"})
		}),
	}
}

func (s *Service) registration(verb, summary string, change func(*resource.Tx, arm.ID)) resource.Action {
	return resource.Action{
		Method: http.MethodPost, Path: "subscriptions/*/providers/*/" + verb, Summary: summary,
		Permission: "Microsoft.Resources/subscriptions/providers/" + verb + "/action",
		Read: func(ctx context.Context, c *resource.Call) (any, error) {
			namespace, err := spellNamespace(c.Args[1])
			if err == nil && !c.DryRun {
				err = s.Repository.Update(ctx, func(tx *resource.Tx) error { change(tx, unregisteredID(namespace)); return nil })
			}
			return s.provider(s.Repository.Current(), namespace), err
		},
	}
}

func spellNamespace(typed string) (string, error) {
	if i := slices.IndexFunc(namespaces, func(known string) bool { return arm.Same(known, typed) }); i >= 0 {
		return namespaces[i], nil
	}
	if !strings.HasPrefix(strings.ToLower(typed), "microsoft.") {
		return "", arm.UnknownNamespace(typed)
	}
	return typed, nil
}

func (s *Service) provider(view *resource.View, namespace string) arm.Doc {
	state, types := "Registered", []arm.Doc{}
	if view.Get(unregisteredID(namespace)) != nil {
		state = "Unregistered"
	}
	for _, provider := range s.Catalog.Providers {
		for _, t := range provider.Types {
			if name, ok := strings.CutPrefix(t.Name, namespace+"/"); ok {
				versions := slices.Clone(t.Versions)
				if t.Fields != nil {
					versions = slices.Clone(t.Fields.Served())
				}
				slices.Reverse(versions)
				types = append(types, arm.Doc{"resourceType": name, "locations": arm.Regions(), "apiVersions": append([]string{}, versions...)})
			}
		}
	}
	return arm.Doc{
		"id": s.scope().Child("providers", namespace), "namespace": namespace, "registrationState": state, "resourceTypes": types,
	}
}

func (s *Service) listPermissions(c *resource.Call) (any, error) {
	for _, provider := range s.Catalog.Providers {
		if !arm.Same(provider.Namespace, c.Args[0]) {
			continue
		}
		var operations []arm.Doc
		for _, p := range resource.Permissions(provider) {
			operations = append(operations, arm.Doc{"name": p.Name, "origin": "user,system", "display": arm.Doc{
				"provider": provider.Namespace, "resource": p.Resource, "operation": strings.TrimSuffix(p.Summary, "."), "description": p.Summary,
			}})
		}
		return listOf(operations...), nil
	}
	return nil, arm.UnknownNamespace(c.Args[0])
}
