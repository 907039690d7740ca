// The first page: every group, and its clusters.

import { aksType, arcType, groupOf, list, subscriptionID, versions } from "./api.js";
import { connectivityOf } from "./arc.js";
import { createCluster } from "./create.js";
import { attempt } from "./dialog.js";
import { h } from "./dom.js";
import { complianceSummary } from "./gitops.js";
import { badge, button, counted, heading, isBusy, muted, pageOf, row, stateOf, table } from "./parts.js";

/** @import {ArcCluster, Cluster, Group, Page} from "./types.js" */

const headings = ["Name", "State", "Kind", "Region", "Kubernetes", "Nodes", "GitOps"];

/** @returns {Promise<Page>} */
export async function overviewPage() {
  const subscription = await subscriptionID();
  /** @type {[Group[], Cluster[], ArcCluster[]]} */
  const [groups, managed, connected] = await Promise.all([
    list(`${subscription}/resourceGroups`, versions.resources),
    list(`${subscription}/providers/${aksType}`, versions.aks),
    list(`${subscription}/providers/${arcType}`, versions.arc),
  ]);
  const clusters = await Promise.all([
    ...managed.map((cluster) => {
      const p = cluster.properties;
      const nodes = p.agentPoolProfiles.reduce((sum, pool) => sum + (pool.count ?? 0), 0);
      const state = stateOf(isBusy(p) ? p : (p.agentPoolProfiles.find(isBusy) ?? p));
      return describe(cluster, "AKS", state, p.currentKubernetesVersion, nodes);
    }),
    ...connected.map((cluster) =>
      describe(cluster, "Arc", connectivityOf(cluster), cluster.properties.kubernetesVersion, cluster.properties.totalNodeCount)),
  ]);

  // A role on one cluster shows it without its group. A node resource group is a part of its cluster.
  const own = groups.filter((group) => !group.managedBy);
  const members = Map.groupBy(clusters, (cluster) => cluster.group.toLowerCase());
  const keys = [...new Set([...own.map((group) => group.name.toLowerCase()), ...members.keys()])].sort();
  const bodies = keys.map((key) => {
    const group = groups.find((group) => group.name.toLowerCase() === key);
    const inside = members.get(key) ?? [];
    return h("tbody", { "data-key": key },
      h("tr", { class: "group" }, h("th", { scope: "rowgroup", colspan: headings.length },
        group?.name ?? inside[0].group, " ", muted(inside.length ? counted(inside.length, "cluster") : "no clusters"),
        group && group.properties.provisioningState !== "Succeeded" && badge(group.properties.provisioningState))),
      inside.map((cluster) => cluster.row));
  });
  const create = button("Create cluster", () => attempt(() => createCluster(own.map((group) => group.name))), { kind: "primary" });
  return { title: "Clusters", content: [heading("Clusters", null, create), bodies.length ? table("clusters", headings, bodies) : welcome()] };
}

/** @param {Cluster | ArcCluster} cluster @param {string} kind @param {string} state @param {string} [version] @param {number} [nodes] */
async function describe({ id, name, location }, kind, state, version, nodes) {
  const cells = [h("a", { href: pageOf(id) }, name), badge(state), kind, location, version, nodes, await complianceSummary(id)];
  return { group: groupOf(id), row: row(id, ...cells.map((cell) => cell ?? muted("–"))) };
}

const welcome = () =>
  h("div", { class: "card welcome" },
    h("h2", {}, "No clusters yet"),
    h("p", {}, "Create one here, with Terraform, az or an SDK, or with"),
    h("pre", {}, "aksle cluster create demo"),
    h("p", { class: "muted" }, "It appears on this page, if your roles let you read it."));
