// An AKS cluster's page.

import { command, downloadKubeconfig, remove, upgrade } from "./actions.js";
import { activitySection, readActivity } from "./activity.js";
import { aksType, groupID, groupOf, send, versions } from "./api.js";
import { attempt } from "./dialog.js";
import { gitOpsSection } from "./gitops.js";
import { badge, button, callout, explanation, facts, heading, isBusy, stateOf } from "./parts.js";
import { poolsSection } from "./pools.js";

/** @import {Cluster, Page} from "./types.js" */

/** @param {string} group @param {string} name @returns {Promise<Page>} */
export async function clusterPage(group, name) {
  /** @type {Cluster} */
  const cluster = await send("GET", `${await groupID(group)}/providers/${aksType}/${name}`, versions.aks);
  const [pools, gitOps, activity, failure] = await Promise.all([
    poolsSection(cluster), gitOpsSection(cluster.id), activitySection(cluster.id), lastFailure(cluster),
  ]);
  return {
    title: cluster.name,
    content: [heading(cluster.name, badge(stateOf(cluster.properties)), controls(cluster)), failure, summary(cluster), pools, gitOps, activity],
  };
}

/** @param {Cluster} cluster */
function controls(cluster) {
  const p = cluster.properties;
  const stopped = p.powerState?.code === "Stopped";
  const deleting = p.provisioningState === "Deleting";
  const busy = isBusy(p) || p.agentPoolProfiles.some(isBusy);
  const power = stopped ? "Start" : "Stop";
  return [
    isBusy(p) && !deleting && button("Abort", () => command(cluster, "Abort")),
    button("Download kubeconfig", () => attempt(() => downloadKubeconfig(cluster)), { unavailable: deleting }),
    button("Upgrade", () => attempt(() => upgrade(cluster)), { unavailable: busy || stopped }),
    button(power, () => command(cluster, power), { unavailable: busy, key: "power" }),
    button("Delete", () => remove(cluster), { kind: "danger", unavailable: deleting }),
  ];
}

/** @param {Cluster} cluster */
function summary({ id, location, sku, tags, properties: p }) {
  return facts({
    "Resource group": groupOf(id),
    Region: location,
    Kubernetes: p.currentKubernetesVersion ?? p.kubernetesVersion,
    Tier: sku?.tier,
    Network: [p.networkProfile?.networkPlugin, p.networkProfile?.networkPluginMode].filter(Boolean).join(" "),
    "API server": p.apiServerAccessProfile?.enablePrivateCluster ? "Private" : "Public",
    "Sign-in": p.aadProfile ? "Entra" : "Local accounts",
  }, tags);
}

/** A failed cluster or pool does not say why; its operation does. @param {Cluster} cluster */
async function lastFailure({ id, properties: p }) {
  if (![p, ...p.agentPoolProfiles].some((status) => status.provisioningState === "Failed")) return null;
  const [entry] = (await readActivity(id, 1, ({ status }) => status === "Failed")).entries;
  return entry?.error && callout(explanation(entry.error, entry.rule));
}
