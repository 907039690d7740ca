// A cluster's pools, each as a picture of its nodes by zone.

import { scale } from "./actions.js";
import { list, versions } from "./api.js";
import { h } from "./dom.js";
import { Failure } from "./http.js";
import { badge, button, counted, isBusy, muted, section, stateOf } from "./parts.js";

/** @import {Cluster, Machine, Pool} from "./types.js" */

/** A larger pool's nodes are drawn as squares, without words. */
const mostLabelled = 36;

/** @param {Cluster} cluster */
export async function poolsSection(cluster) {
  const pools = await Promise.all(cluster.properties.agentPoolProfiles.map(async (pool) => {
    try {
      /** @type {Machine[]} */
      const machines = await list(`${cluster.id}/agentPools/${pool.name}/machines`, versions.machines);
      return { pool, machines, picture: picture(pool, machines) };
    } catch (error) {
      const { status, message } = Failure.from(error);
      if (status !== 403 && status !== 404) throw error;
      return { pool, machines: [], picture: h("p", { class: "empty" }, message) };
    }
  }));
  return section("Node pools",
    pools.some(({ machines }) => machines.some(isSimulated)) &&
      h("p", { class: "note" }, "On simulated nodes, pods are scheduled and reported as running, but no container runs."),
    pools.map(({ pool, machines, picture }) =>
      h("article", { class: "card", "data-key": pool.name }, header(cluster, pool, machines), progress(pool, machines), picture)));
}

/** @param {Machine} machine */
const isSimulated = (machine) => machine.aksleSimulated;

/** @param {Machine} machine */
const versionOf = (machine) => machine.properties.kubernetes.currentOrchestratorVersion;

/** The pool may name only a minor version. @param {Pool} pool @param {Machine} machine */
const isCurrent = (pool, machine) => `${versionOf(machine)}.`.startsWith(`${pool.orchestratorVersion}.`);

/** @param {Cluster} cluster @param {Pool} pool @param {Machine[]} machines */
function header(cluster, pool, machines) {
  const traits = [
    pool.mode, pool.osType, pool.vmSize, pool.scaleSetPriority === "Spot" && "Spot",
    counted(pool.count ?? machines.length, machines.some(isSimulated) ? "simulated node" : "node"),
    pool.enableAutoScaling && `autoscaled from ${pool.minCount} to ${pool.maxCount}`,
  ];
  const unavailable = isBusy(pool) || isBusy(cluster.properties) || pool.powerState?.code === "Stopped";
  return h("header", {}, h("h3", {}, pool.name), badge(stateOf(pool)), muted(traits.filter(Boolean).join(" · ")),
    // A pool of several sizes has no one count.
    !pool.virtualMachinesProfile && button("Scale", () => scale(cluster, pool), { unavailable, name: `Scale ${pool.name}` }));
}

/** @param {Pool} pool @param {Machine[]} machines */
function progress(pool, machines) {
  const old = machines.filter((machine) => !isCurrent(pool, machine)).length;
  const total = Math.max(pool.count ?? 0, old);
  return old > 0 && h("label", { class: "rolling" },
    `${total - old} of ${counted(total, "node")} upgraded to ${pool.orchestratorVersion}`, h("progress", { max: total, value: total - old }));
}

/** @param {Pool} pool @param {Machine[]} machines */
function picture(pool, machines) {
  if (machines.length === 0) return h("p", { class: "empty" }, isBusy(pool) ? "Waiting for the first node." : "This pool has no nodes.");
  const byZone = Map.groupBy(machines, (machine) => machine.zones?.[0] ?? "");
  const zones = [...new Set([...(pool.availabilityZones ?? []), ...byZone.keys()])].sort();
  return h("div", { class: machines.length > mostLabelled ? "zones dense" : "zones" }, zones.map((zone) =>
    h("div", { class: "zone", "data-key": zone },
      h("h4", {}, zone ? `Zone ${zone}` : "No zone"),
      h("ul", {}, (byZone.get(zone) ?? []).map((machine) => node(pool, machine))))));
}

/** @param {Pool} pool @param {Machine} machine @returns {[tone: string, word: string]} */
function conditionOf(pool, machine) {
  const state = machine.properties.provisioningState;
  if (pool.powerState?.code === "Stopped") return ["idle", "stopped"];
  if (state === "Creating") return ["busy", "joining"];
  if (state === "Deleting") return ["warn leaving", "draining"];
  if (state !== "Succeeded") return ["bad", state.toLowerCase()];
  if (machine.aksleDown) return ["bad", "down"];
  return isCurrent(pool, machine) ? ["good", ""] : ["idle", "old"];
}

/** @param {Pool} pool @param {Machine} machine */
function node(pool, machine) {
  const [tone, word] = conditionOf(pool, machine);
  const condition = `${versionOf(machine)} ${word}`.trim();
  return h("li", { class: `node ${tone}`, "data-key": machine.name, title: `${machine.name}: ${condition}` },
    h("code", {}, machine.name.split("-").at(-1)), h("span", {}, condition));
}
