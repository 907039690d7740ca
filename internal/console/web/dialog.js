// Forms in modal dialogs. The browser keeps the focus inside one, and closes it on Escape.

import { h, show } from "./dom.js";
import { Failure } from "./http.js";
import { button, callout, explanation, muted } from "./parts.js";

/** @import {Attributes, Child} from "./dom.js" */

/** Gets the event "change" when a dialog has changed something. */
export const changes = new EventTarget();

/** @param {string} label @param {Attributes} attributes @param {string} [hint] */
export const input = (label, attributes, hint) =>
  field(label, h("input", { required: true, autocomplete: "off", spellcheck: "false", ...attributes }), hint);

/** @param {string} label @param {string} name @param {string[]} options @param {string} [chosen] */
export const select = (label, name, options, chosen) =>
  field(label, h("select", { name }, options.map((option) => h("option", { selected: option === chosen }, option))));

/** @param {string} label @param {string} name @param {boolean} checked */
export const checkbox = (label, name, checked) =>
  h("label", { class: "check" }, h("input", { type: "checkbox", name, checked }), label);

/** @param {string} label @param {Node} control @param {string} [hint] */
export const field = (label, control, hint) => h("label", {}, h("span", {}, label, hint && muted(` ${hint}`)), control);

/** @param {unknown} error */
function describe(error) {
  const { problem, rule } = Failure.from(error);
  return callout(explanation(problem, rule));
}

/** @param {string} title @param {Child[]} content */
function open(title, ...content) {
  const dialog = h("dialog", { "aria-label": title }, h("h2", {}, title), ...content);
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** @param {string} title @param {Child} content */
export function tell(title, content) {
  const dialog = open(title, content, h("div", { class: "controls" }, button("Close", () => dialog.close())));
}

/** Runs an action, and shows its failure. @param {() => Promise<unknown>} action */
export const attempt = (action) => action().catch((error) => tell("That did not work", describe(error)));

/**
 * Shows a form until submit succeeds. A refusal is shown in it, and the input stays.
 * @param {{
 *   title: string, verb: string, danger?: boolean, content: Child[],
 *   submit: (values: Record<string, string>) => Promise<unknown>,
 * }} question
 */
export function ask({ title, verb, danger, content, submit }) {
  const refusal = h("div", { role: "alert" });
  const confirm = h("button", { class: danger ? "primary danger" : "primary" }, verb);
  const form = h("form", {}, ...content, refusal, h("div", { class: "controls" }, button("Cancel", () => dialog.close()), confirm));
  const dialog = open(title, form);
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (confirm.ariaDisabled) return;
    confirm.ariaDisabled = "true";
    try {
      await submit(Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, String(value).trim()])));
      dialog.close();
    } catch (error) {
      show(refusal, describe(error));
    }
    confirm.ariaDisabled = null;
    changes.dispatchEvent(new Event("change"));
  };
}
