// The pieces that pages are made of.

import { aksType, arcType } from "./api.js";
import { h } from "./dom.js";

/** @import {Child} from "./dom.js" */
/** @import {Problem, Status} from "./types.js" */

/** Any other state is that of running work. */
const tones = {
  good: ["Running", "Succeeded", "Connected", "Compliant"],
  bad: ["Failed", "Offline", "Expired", "Non-Compliant"],
  warn: ["Refused", "Canceled"],
  idle: ["Stopped", "Suspended", "Unknown", "Connecting"],
};

/** @param {string} state */
export const toneOf = (state) => Object.entries(tones).find(([, states]) => states.includes(state))?.[0] ?? "busy";

/** @param {string} state */
export const badge = (state) => h("span", { class: `badge ${toneOf(state)}` }, state.replace(/([a-z])([A-Z])/g, "$1 $2"));

/** The provisioning state or, when that is at rest, the power state. @param {Status} status */
export const stateOf = ({ provisioningState, powerState }) =>
  (provisioningState === "Succeeded" && powerState?.code) || provisioningState;

/** @param {Status} status */
export const isBusy = (status) => toneOf(status.provisioningState) === "busy";

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} timestamp */
export function time(timestamp) {
  const date = new Date(timestamp);
  const today = date.toDateString() === new Date().toDateString();
  const day = today ? "" : `${date.toLocaleDateString(undefined, { month: "short", day: "numeric" })}, `;
  return h("time", { datetime: timestamp, title: timestamp }, day, date.toLocaleTimeString(undefined, { hour12: false }));
}

/** The address of the page of the cluster that an id names or lies in, if there is one. @param {string} id */
export function pageOf(id) {
  const [, , , , group, , namespace, type, name] = id.split("/");
  const kind = { [aksType.toLowerCase()]: "aks", [arcType.toLowerCase()]: "arc" }[`${namespace}/${type}`.toLowerCase()];
  return kind && name && `#/${kind}/${encodeURIComponent(group)}/${encodeURIComponent(name)}`;
}

/**
 * An unavailable button stays in the tab order, so that the focus survives the operation which it began.
 * @param {string} label @param {() => unknown} action
 * @param {{kind?: string, unavailable?: boolean, name?: string, key?: string}} options
 */
export const button = (label, action, { kind, unavailable, name, key = label } = {}) =>
  h("button", {
    type: "button", class: kind, "data-key": key, "aria-label": name,
    "aria-disabled": unavailable && "true", onclick: unavailable ? undefined : action,
  }, label);

/** @param {string} kind names its column widths @param {string[]} headings @param {Child[]} bodies */
export const table = (kind, headings, ...bodies) =>
  h("div", { class: "card scrolls", "data-key": kind },
    h("table", { class: kind }, h("thead", {}, h("tr", {}, headings.map((text) => h("th", { scope: "col" }, text)))), ...bodies));

/** @param {string} key @param {Child[]} cells */
export const row = (key, ...cells) => h("tr", { "data-key": key }, cells.map((cell) => h("td", {}, cell)));

/** @param {string} title @param {Child[]} content */
export const section = (title, ...content) => h("section", { "data-key": title }, h("h2", {}, title), ...content);

/** @param {Child[]} content */
export const muted = (...content) => h("span", { class: "muted" }, ...content);

/** @param {Child[]} content */
export const empty = (...content) => h("p", { class: "card empty" }, ...content);

/** @param {Child} title @param {Child} status @param {Child[]} controls */
export const heading = (title, status, ...controls) =>
  h("div", { class: "heading", "data-key": "heading" },
    h("h1", {}, title), h("span", { role: "status" }, status), h("div", { class: "controls" }, ...controls));

/** @param {Record<string, Child>} values @param {Record<string, string>} [tags] */
export function facts(values, tags) {
  const chips = Object.entries(tags ?? {}).map(([name, value]) =>
    h("span", { class: "tag" }, h("bdi", { class: "muted" }, name), " ", h("bdi", {}, value)));
  return h("dl", { class: "card facts" },
    Object.entries(values).map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value ?? muted("–")))),
    chips.length > 0 && h("div", { class: "tags" }, h("dt", {}, "Tags"), h("dd", {}, chips)));
}

/** Says what went wrong, by which rule, and in which field. @param {Problem} problem @param {string} [rule] */
export function explanation({ code, message, target }, rule) {
  const details = Object.entries({ Code: code, Rule: rule, Field: target }).filter(([, value]) => value);
  return h("div", { class: "explanation" }, h("p", {}, message),
    details.length > 0 && h("p", {}, details.map(([name, value]) => h("span", {}, muted(name), " ", h("code", {}, value)))));
}

/** @param {Child[]} content */
export const callout = (...content) => h("div", { class: "callout", "data-key": "callout" }, ...content);
