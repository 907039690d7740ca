// The activity log: every change that was asked for, and why any was refused.

import { items, subscriptionID, versions } from "./api.js";
import { h } from "./dom.js";
import { badge, empty, explanation, heading, muted, pageOf, row, section, table, time } from "./parts.js";

/** @import {Activity, Page} from "./types.js" */

const pageSize = 50;
const recentSize = 5;
/** How many of the newest entries are searched, since the page asks again every few seconds. */
const mostSearched = 2000;

/** Returns a scope's newest entries. @param {string} scope @param {number} count @param {(entry: Activity) => boolean} keep */
export async function readActivity(scope, count, keep = () => true) {
  /** @type {Activity[]} */
  const entries = [];
  let searched = 0;
  for await (const entry of items(`${await subscriptionID()}/providers/Aksle.Directory/activity`, versions.resources, { scope })) {
    if (++searched > mostSearched) break;
    if (!keep(entry)) continue;
    if (entries.length === count) return { entries, more: true };
    entries.push(entry);
  }
  return { entries, more: false };
}

/** @param {Record<string, string>} query */
const addressOf = (query) => `#/activity?${new URLSearchParams(query)}`;

/** @param {URLSearchParams} query @returns {Promise<Page>} */
export async function activityPage(query) {
  const scope = query.get("scope") ?? "";
  const only = query.get("only") ?? "";
  const count = Number(query.get("count")) || pageSize;
  const { entries, more } = await readActivity(scope, count, (entry) => !only || Boolean(entry.error));
  /** @param {string} label @param {string} value */
  const filter = (label, value) => h("a", { href: addressOf({ scope, only: value }), "aria-current": only === value && "true" }, label);
  return {
    title: "Activity",
    content: [
      heading("Activity", scope && muted(`of ${scope.split("/").at(-1)}`),
        h("nav", { class: "switch", "aria-label": "Filter" }, filter("All", ""), filter("Refused or failed", "problems"))),
      entries.length ? log(entries) : empty(only ? "Nothing has been refused or has failed lately." : "Nothing has been changed yet."),
      more && h("a", { class: "more", href: addressOf({ scope, only, count: String(count + pageSize) }) }, "Show older entries"),
    ],
  };
}

/** @param {string} scope */
export async function activitySection(scope) {
  const { entries, more } = await readActivity(scope, recentSize);
  return section("Recent activity", entries.length ? log(entries) : empty("Nothing has been changed lately."),
    more && h("a", { class: "more", href: addressOf({ scope }) }, "Show all"));
}

/** @param {Activity[]} entries */
const log = (entries) => table("activity", ["Time", "Status", "Operation", "Resource", "Caller", "Took"], entries.map(entryRows));

/** @param {Activity} entry */
function entryRows({ operationId, action, resourceId, caller, status, startTime, endTime, error, rule }) {
  const seconds = endTime && status !== "Refused" && (Date.parse(endTime) - Date.parse(startTime)) / 1000;
  const operation = action.replace(/\/action$/, "").split("/").slice(-2).join("/");
  return h("tbody", { "data-key": operationId },
    row("entry", time(startTime), badge(status), h("span", { title: action }, operation), resourceLink(resourceId), caller,
      typeof seconds === "number" && muted(`${seconds.toFixed(1)} s`)),
    error && h("tr", { class: "reason" }, h("td"), h("td", { colspan: 5 }, explanation(error, rule))));
}

/** Shows an id as its group and names. @param {string} id */
function resourceLink(id) {
  const segments = id.split("/");
  const names = segments.filter((_, i) => i >= 4 && i % 2 === 0 && segments[i - 1].toLowerCase() !== "providers");
  const href = pageOf(id);
  return h(href ? "a" : "span", { href, title: id }, names.join(" / "));
}
