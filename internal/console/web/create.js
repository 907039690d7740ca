// The form that creates a cluster.

import { aksType, groupID, list, send, subscriptionID, versions } from "./api.js";
import { ask, checkbox, field, input, select } from "./dialog.js";
import { h } from "./dom.js";
import { Failure } from "./http.js";
import { pageOf } from "./parts.js";

/** @typedef {{name: string, availabilityZoneMappings: {logicalZone: string}[]}} Region */

const defaultRegion = "westeurope";
// A slash would make the name a path. The server judges all else.
const oneSegment = { pattern: "[^\\/]+", title: "A name has no slash." };

/** @param {string[]} groups are offered as the cluster's */
export async function createCluster(groups) {
  const subscription = await subscriptionID();
  /** @type {[Region[], {values: {version: string, isDefault?: boolean}[]}]} */
  const [regions, { values: minors }] = await Promise.all([
    list(`${subscription}/locations`, versions.resources),
    send("GET", `${subscription}/providers/Microsoft.ContainerService/locations/${defaultRegion}/kubernetesVersions`, versions.aks),
  ]);
  ask({
    title: "Create a cluster",
    verb: "Create",
    content: [
      h("div", { class: "pairs" },
        input("Name", { name: "name", ...oneSegment }),
        input("Resource group", { name: "group", value: "aksle", list: "groups", ...oneSegment }, "made if missing"),
        select("Region", "region", regions.map((region) => region.name), defaultRegion),
        select("Kubernetes", "version", minors.map((minor) => minor.version), minors.find((minor) => minor.isDefault)?.version),
        input("Nodes", { name: "count", type: "number", value: 3 }),
        input("VM size", { name: "size", value: "Standard_D4ds_v5" })),
      h("datalist", { id: "groups" }, groups.map((group) => h("option", { value: group }))),
      checkbox("Spread the nodes over the region's zones", "zoned", true),
      field("Tags", h("textarea", { name: "tags", rows: 2, spellcheck: "false" }), "one name=value on each line"),
    ],
    async submit(values) {
      const group = await groupID(values.group);
      const zones = regions.find((region) => values.zoned && region.name === values.region)?.availabilityZoneMappings ?? [];
      await ensureGroup(group, values.region);
      const cluster = await send("PUT", `${group}/providers/${aksType}/${values.name}`, versions.aks, {
        headers: { "If-None-Match": "*" },
        body: describeCluster(values, zones.map((zone) => zone.logicalZone)),
      }).catch((error) => {
        throw Failure.from(error).status === 412 ? new Error(`The group ${values.group} already has a cluster ${values.name}.`) : error;
      });
      location.hash = pageOf(cluster.id);
    },
  });
}

/** @param {string} id @param {string} location */
async function ensureGroup(id, location) {
  await send("GET", id, versions.resources).catch((error) => {
    if (Failure.from(error).status !== 404) throw error;
    return send("PUT", id, versions.resources, { body: { location } });
  });
}

/** @param {Record<string, string>} values @param {string[]} zones */
function describeCluster({ name, region, version, count, size, tags }, zones) {
  const pairs = tags.split("\n").filter((line) => line.trim()).map((line) => {
    const [tag, ...value] = line.split("=");
    return [tag.trim(), value.join("=").trim()];
  });
  return {
    location: region,
    tags: Object.fromEntries(pairs),
    identity: { type: "SystemAssigned" },
    properties: {
      dnsPrefix: name.replaceAll("_", "-").slice(0, 54).replace(/-+$/, ""),
      kubernetesVersion: version,
      agentPoolProfiles: [
        { name: "system", mode: "System", count: Number(count), vmSize: size, availabilityZones: zones.length ? zones : undefined },
      ],
    },
  };
}
