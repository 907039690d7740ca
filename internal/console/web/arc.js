// The page of a cluster that is connected through Arc.

import { activitySection } from "./activity.js";
import { arcType, groupID, groupOf, send, versions } from "./api.js";
import { h } from "./dom.js";
import { gitOpsSection } from "./gitops.js";
import { badge, callout, empty, facts, heading, time } from "./parts.js";

/** @import {ArcCluster, Page} from "./types.js" */

/** @param {ArcCluster} cluster */
export const connectivityOf = ({ properties: p }) => (p.provisioningState === "Succeeded" ? p.connectivityStatus : p.provisioningState);

/** @param {string} group @param {string} name @returns {Promise<Page>} */
export async function arcPage(group, name) {
  /** @type {ArcCluster} */
  const cluster = await send("GET", `${await groupID(group)}/providers/${arcType}/${name}`, versions.arc);
  const p = cluster.properties;
  return {
    title: cluster.name,
    content: [
      heading(cluster.name, badge(connectivityOf(cluster))),
      p.connectivityStatus === "Connecting" && empty("No agent has connected yet. ", h("code", {}, "aksle connect"), " runs one."),
      p.connectivityStatus === "Offline" && callout("The agent is not connected. Below is what it last reported."),
      facts({
        "Resource group": groupOf(cluster.id),
        Region: cluster.location,
        Kubernetes: p.kubernetesVersion,
        Distribution: p.distribution,
        Nodes: p.totalNodeCount,
        Cores: p.totalCoreCount,
        "Arc agent": p.agentVersion,
        "Last heard": p.lastConnectivityTime && time(p.lastConnectivityTime),
      }, cluster.tags),
      await Promise.all([gitOpsSection(cluster.id), activitySection(cluster.id)]),
    ],
  };
}
