// Calls the management API as the signed-in principal.

import { exchange } from "./http.js";
import { grant } from "./session.js";

export const aksType = "Microsoft.ContainerService/managedClusters";
export const arcType = "Microsoft.Kubernetes/connectedClusters";

export const versions = {
  aks: "2025-10-01",
  machines: "2025-10-02-preview", // only previews give a machine's version and state
  arc: "2024-01-01",
  flux: "2025-04-01",
  resources: "2021-04-01",
};

export const subscriptionID = async () => `/subscriptions/${(await grant()).subscription}`;

/** @param {string} group */
export const groupID = async (group) => `${await subscriptionID()}/resourceGroups/${group}`;

/** @param {string} id */
export const groupOf = (id) => id.split("/")[4] ?? "";

/** @param {string} id @param {string} version @param {Record<string, string>} query */
function address(id, version, query = {}) {
  return `${id.split("/").map(encodeURIComponent).join("/")}?${new URLSearchParams({ "api-version": version, ...query })}`;
}

/**
 * Sends one request, and does not wait for its operation.
 * @param {string} method @param {string} id @param {string} version
 * @param {import("./http.js").Options & {query?: Record<string, string>}} options
 */
export async function send(method, id, version, options = {}) {
  return exchange(method, address(id, version, options.query), (await grant()).token, options);
}

/**
 * Yields a list's items, and fetches each page only when it is needed.
 * @param {string} id @param {string} version @param {Record<string, string>} [query]
 * @returns {AsyncGenerator<any>}
 */
export async function* items(id, version, query) {
  for (let url = address(id, version, query); url; ) {
    const page = await exchange("GET", url, (await grant()).token);
    yield* page.value;
    url = page.nextLink;
  }
}

/** @param {string} id @param {string} version */
export async function list(id, version) {
  const all = [];
  for await (const item of items(id, version)) all.push(item);
  return all;
}
