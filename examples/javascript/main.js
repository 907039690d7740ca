// @ts-check
import { ContainerServiceClient } from "@azure/arm-containerservice";
import { ResourceManagementClient } from "@azure/arm-resources";
import { EnvironmentCredential } from "@azure/identity";

const { AKSLE_ENDPOINT: endpoint, AZURE_SUBSCRIPTION_ID: subscription } = process.env;
if (!endpoint || !subscription) {
  // Without an endpoint, the SDK would call Azure.
  throw new Error("there is no AKSLE_ENDPOINT; use: aksle run -- node main.js");
}
const scopes = [`${endpoint}/.default`];
const options = { endpoint, credentialScopes: scopes, credentials: { scopes } };
const credential = new EnvironmentCredential({ authorityHost: endpoint, disableInstanceDiscovery: true });
const { resourceGroups } = new ResourceManagementClient(credential, subscription, options);
const { managedClusters } = new ContainerServiceClient(credential, subscription, options);

const [group, name, location] = ["javascript-rg", "javascript-aks", "westeurope"];
await resourceGroups.createOrUpdate(group, { location });
await managedClusters.createOrUpdate(group, name, {
  location,
  dnsPrefix: name,
  identity: { type: "SystemAssigned" },
  agentPoolProfiles: [{ name: "system", mode: "System", count: 2, vmSize: "Standard_D2s_v3" }],
});
const { kubeconfigs } = await managedClusters.listClusterUserCredentials(group, name);
process.stdout.write(kubeconfigs?.[0].value ?? "");
