// A cluster's Flux configurations, and how far it complies with them.

import { list, versions } from "./api.js";
import { h } from "./dom.js";
import { Failure } from "./http.js";
import { badge, callout, empty, muted, row, section, table } from "./parts.js";

/** @import {FluxConfiguration, FluxObject} from "./types.js" */

const worstFirst = ["Failed", "Non-Compliant", "Unknown", "Pending", "Suspended", "Compliant"];

/**
 * Returns nothing if the principal may not read them, or the cluster has just gone.
 * @param {string} cluster @returns {Promise<FluxConfiguration[] | undefined>}
 */
function configurationsOf(cluster) {
  return list(`${cluster}/providers/Microsoft.KubernetesConfiguration/fluxConfigurations`, versions.flux).catch((error) => {
    if (![403, 404].includes(Failure.from(error).status)) throw error;
    return undefined;
  });
}

/** @param {FluxConfiguration} configuration */
const complianceOf = ({ properties: p }) => (p.provisioningState === "Succeeded" ? (p.complianceState ?? "Pending") : p.provisioningState);

/** The worst state among a cluster's configurations, if it has any. @param {string} cluster */
export async function complianceSummary(cluster) {
  const states = ((await configurationsOf(cluster)) ?? []).map(complianceOf);
  const [worst] = states.sort((a, b) => worstFirst.indexOf(a) - worstFirst.indexOf(b));
  return worst && badge(worst);
}

/** @param {string} cluster */
export async function gitOpsSection(cluster) {
  const configurations = await configurationsOf(cluster);
  if (!configurations) return section("GitOps", empty("Your roles do not let you read this cluster's Flux configurations."));
  return section("GitOps", configurations.length ? configurations.map(card) : empty("This cluster has no Flux configuration."));
}

/** @param {FluxConfiguration} configuration */
function card(configuration) {
  const p = configuration.properties;
  const source = (p.gitRepository ?? p.ociRepository ?? p.bucket ?? p.azureBlob)?.url;
  const revision = p.sourceSyncedCommitId?.replace(/([0-9a-f]{10})[0-9a-f]{30,}$/, "$1");
  // The objects' states are those of the last report, which a cluster that is away has outlived.
  const away = p.complianceState === "Unknown";
  const objects = away ? [] : (p.statuses ?? []);
  const shownBelow = objects.some((object) => object.complianceState === "Non-Compliant");
  return h("article", { class: "card", "data-key": configuration.name },
    h("header", {}, h("h3", {}, configuration.name), badge(complianceOf(configuration)), muted([source, revision].filter(Boolean).join(" · "))),
    !shownBelow && p.errorMessage && (away ? h("p", { class: "empty" }, p.errorMessage) : callout(p.errorMessage)),
    objects.length > 0 && table("objects", ["Object", "State", "Message"], h("tbody", {}, objects.map(objectRow))));
}

/** @param {FluxObject} object */
function objectRow({ kind, namespace, name, complianceState, statusConditions }) {
  const message = statusConditions?.find((condition) => condition.type === "Ready")?.message;
  return row(`${kind}/${namespace}/${name}`, [muted(kind), ` ${namespace}/${name}`], badge(complianceState),
    h("span", { class: complianceState === "Non-Compliant" ? "message bad" : "message muted" }, message));
}
