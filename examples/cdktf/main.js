// @ts-check
import { readFileSync } from "node:fs";
import { createPublicKey } from "node:crypto";
import { App, TerraformOutput, TerraformStack } from "cdktf";
import { ArcKubernetesCluster } from "@cdktf/provider-azurerm/lib/arc-kubernetes-cluster/index.js";
import { AzurermProvider } from "@cdktf/provider-azurerm/lib/provider/index.js";
import { ResourceGroup } from "@cdktf/provider-azurerm/lib/resource-group/index.js";

/**
 * @param {string} path a file that holds the agent's RSA key in PEM
 * @returns {string} its public half, as the resource takes it
 */
function publicKeyOf(path) {
  return createPublicKey(readFileSync(path)).export({ type: "pkcs1", format: "der" }).toString("base64");
}

const app = new App();
const stack = new TerraformStack(app, "arc");

new AzurermProvider(stack, "azurerm", { features: {} });
// The bindings pin azurerm 3.116.0. These two resources are the same in the version that the other examples use.
stack.addOverride("terraform.required_providers.azurerm", {
  source: "registry.terraform.io/hashicorp/azurerm",
  version: "~> 4.74",
});

const group = new ResourceGroup(stack, "group", { name: "cdktf-rg", location: "westeurope" });
const cluster = new ArcKubernetesCluster(stack, "cluster", {
  name: "cdktf-cluster",
  resourceGroupName: group.name,
  location: group.location,
  agentPublicKeyCertificate: publicKeyOf(process.env.AGENT_KEY ?? "agent.key"),
  identity: { type: "SystemAssigned" },
  tags: { env: process.env.STAGE ?? "test" },
});

new TerraformOutput(stack, "id", { value: cluster.id });
new TerraformOutput(stack, "principal_id", { value: cluster.identity.principalId });
new TerraformOutput(stack, "kubernetes_version", { value: cluster.kubernetesVersion });
new TerraformOutput(stack, "total_node_count", { value: cluster.totalNodeCount });
new TerraformOutput(stack, "total_core_count", { value: cluster.totalCoreCount });

app.synth();
