// Builds and updates elements. Strings only ever become text nodes or attribute values.

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | Leaf[]} Child */
/** @typedef {Record<string, string | number | boolean | undefined | (() => unknown)>} Attributes */

/**
 * Makes an element. The attribute onclick takes a function; false and undefined leave an attribute or child out.
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.onclick = value;
    else if (value !== false && value !== undefined) element.setAttribute(name, value === true ? "" : String(value));
  }
  for (const child of children.flat()) {
    if (child || child === 0) element.append(child instanceof Node ? child : String(child));
  }
  return element;
}

/**
 * Gives an element new children, but keeps the nodes that it can, and with them the focus and the selection.
 * @param {Element} element
 * @param {Child[]} children
 */
export function show(element, ...children) {
  patchChildren(element, h("div", {}, ...children));
}

/** Nodes of one identity can stand in for each other. @param {Node} node */
const identity = (node) => (node instanceof HTMLElement ? `${node.tagName} ${node.dataset.key ?? ""}` : "text");

/** @param {Element} element @param {Element} model */
function patchChildren(element, model) {
  const spare = Map.groupBy(element.childNodes, identity);
  const pairs = [...model.childNodes].map((wanted) => ({ wanted, kept: spare.get(identity(wanted))?.shift() }));
  for (const node of [...spare.values()].flat()) node.remove();
  let next = element.firstChild;
  for (const { wanted, kept } of pairs) {
    if (kept) patch(kept, wanted);
    if (kept === next) next = kept.nextSibling;
    else element.insertBefore(kept ?? wanted, next);
  }
}

/** @param {Node} node @param {Node} model */
function patch(node, model) {
  if (node instanceof HTMLElement && model instanceof HTMLElement) {
    for (const name of node.getAttributeNames()) if (!model.hasAttribute(name)) node.removeAttribute(name);
    for (const { name, value } of model.attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);
    node.onclick = model.onclick;
    patchChildren(node, model);
  } else if (node.nodeValue !== model.nodeValue) {
    node.nodeValue = model.nodeValue;
  }
}
