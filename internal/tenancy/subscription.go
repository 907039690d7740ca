package tenancy

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

var unregistered = arm.NewRule("provider-unregistered", 409, "MissingSubscriptionRegistration", arm.Reported, "The subscription has unregistered the provider. All start out registered.")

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

// CheckScope refuses another subscription, and a write to a provider that has been unregistered.
func (d *Directory) CheckScope(view *resource.View, id arm.ID, write bool) error {
	if subscription := id.Subscription(); subscription != "" && !arm.Same(subscription, d.Subscription) {
		return arm.Errorf(http.StatusNotFound, "SubscriptionNotFound", "There is no subscription %q here. aksle env prints this server's.", subscription)
	}
	if !write {
		return nil
	}
	if namespace := arm.Namespace(id.Type()); view.Get(unregisteredID(namespace)) != nil {
		return unregistered.Refuse(namespace, "The subscription is not registered to use namespace '%s'. Register it first.", namespace)
	}
	return nil
}

func (d *Directory) subscriptionRoutes() []resource.Action {
	get := func(path string, read func(*resource.Call) (any, error)) resource.Action {
		return resource.Action{Method: http.MethodGet, Path: path, Read: func(_ context.Context, c *resource.Call) (any, error) { return read(c) }}
	}
	subscription := arm.Doc{"id": d.scope(), "subscriptionId": d.Subscription, "tenantId": d.Tenant, "displayName": "Aksle", "state": "Enabled"}
	return []resource.Action{
		get("tenants", func(*resource.Call) (any, error) {
			return listOf(arm.Doc{"id": "/tenants/" + d.Tenant, "tenantId": d.Tenant}), nil
		}),
		get("subscriptions", func(c *resource.Call) (any, error) {
			if !d.Allows(c.View, c.Caller, "", d.scope()) {
				return listOf(), nil
			}
			return listOf(subscription), nil
		}),
		get("subscriptions/*", func(*resource.Call) (any, error) { return subscription, nil }),
		get("subscriptions/*/locations", d.listLocations),
		get("subscriptions/*/resources", d.listResources),
		get("subscriptions/*/providers", func(c *resource.Call) (any, error) {
			var providers []arm.Doc
			for _, namespace := range namespaces {
				providers = append(providers, d.provider(c.View, namespace))
			}
			return listOf(providers...), nil
		}),
		get("subscriptions/*/providers/*", func(c *resource.Call) (any, error) {
			namespace, err := spellNamespace(c.Args[1])
			return d.provider(c.View, namespace), err
		}),
		d.registration("register", "Registers a provider.", func(tx *resource.Tx, id arm.ID) { tx.Delete(id) }),
		d.registration("unregister", "Unregisters a provider.", func(tx *resource.Tx, id arm.ID) { tx.Put(&resource.Record{ID: id, Type: "unregistered"}) }),
	}
}

func listOf(items ...arm.Doc) arm.Doc { return arm.Doc{"value": append([]arm.Doc{}, items...)} }

func (d *Directory) registration(verb, summary string, change func(*resource.Tx, arm.ID)) resource.Action {
	return resource.Action{
		Method: http.MethodPost, Path: "subscriptions/*/providers/*/" + verb, Summary: summary,
		Permission: "Microsoft.Resources/subscriptions/providers/" + verb + "/action",
		Read: func(ctx context.Context, c *resource.Call) (any, error) {
			namespace, err := spellNamespace(c.Args[1])
			if err == nil {
				err = d.repository.Update(ctx, func(tx *resource.Tx) error { change(tx, unregisteredID(namespace)); return nil })
			}
			return d.provider(d.repository.Current(), namespace), err
		},
	}
}

func spellNamespace(typed string) (string, error) {
	if i := slices.IndexFunc(namespaces, func(known string) bool { return arm.Same(known, typed) }); i >= 0 {
		return namespaces[i], nil
	}
	if !strings.HasPrefix(strings.ToLower(typed), "microsoft.") {
		return "", arm.Errorf(http.StatusNotFound, "InvalidResourceNamespace", "There is no provider %q. Azure's providers are named Microsoft.*.", typed)
	}
	return typed, nil
}

func (d *Directory) provider(view *resource.View, namespace string) arm.Doc {
	state, types := "Registered", []arm.Doc{}
	if view.Get(unregisteredID(namespace)) != nil {
		state = "Unregistered"
	}
	for _, provider := range d.Catalog.Providers {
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
	return arm.Doc{"id": d.scope().Child("providers", namespace), "namespace": namespace, "registrationState": state, "resourceTypes": types}
}

func (d *Directory) listLocations(*resource.Call) (any, error) {
	var locations []arm.Doc
	for _, region := range arm.Regions() {
		zones := []arm.Doc{}
		for _, zone := range arm.Zones(region) {
			zones = append(zones, arm.Doc{"logicalZone": zone, "physicalZone": region + "-az" + zone})
		}
		locations = append(locations, arm.Doc{
			"id": d.scope().Child("locations", region), "name": region, "displayName": region, "type": "Region",
			"metadata": arm.Doc{"regionType": "Physical"}, "availabilityZoneMappings": zones,
		})
	}
	return listOf(locations...), nil
}
