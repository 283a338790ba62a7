// Builds the page's elements. Every string becomes a text node or an attribute, so nothing is ever read as markup.

/** @type {(content: Content) => Node[]} */
function nodesOf(content) {
  if (Array.isArray(content)) return content.flatMap(nodesOf);
  if (content === null || content === false) return [];
  return [content instanceof Node ? content : document.createTextNode(String(content))];
}

/** @type {<E extends Element>(element: E, attributes: Row, content: Content) => E} */
function filled(element, attributes, content) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") Object.assign(element, { [name]: value });
    else if (value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...nodesOf(content));
  return element;
}

/** @typedef {HTMLElementTagNameMap} Tags */

/** @type {<K extends keyof Tags>(tag: K, attributes?: Row, ...content: Content[]) => Tags[K]} */
export const h = (tag, attributes = {}, ...content) => filled(document.createElement(tag), attributes, content);

/** @type {(tag: string, attributes: Row, ...content: Content[]) => Element} */
export const svg = (tag, attributes, ...content) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, content);

/** @type {(id: string) => HTMLElement} */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {(parent: Element, content: Content) => void} */
export const replace = (parent, content) => parent.replaceChildren(...nodesOf(content));

/** @type {(node: Node) => string | null} */
const keyOf = (node) => (node instanceof Element ? node.getAttribute("data-key") : null);

/**
 * Makes `parent` show `content` by changing only what differs, so that a refresh keeps the focus and selected text.
 * An element with a `data-key` is reused only for the same key. So a focused button never turns into another row's.
 * @type {(parent: Element, content: Content) => void}
 */
export function patch(parent, content) {
  const wanted = nodesOf(content);
  const wantedKeys = new Set([null, ...wanted.map(keyOf)]);
  for (const old of [...parent.childNodes]) if (!wantedKeys.has(keyOf(old))) old.remove();
  wanted.forEach((next, index) => {
    const old = parent.childNodes[index];
    if (!old || keyOf(old) !== keyOf(next)) {
      parent.insertBefore(next, old || null);
    } else if (old instanceof Element && next instanceof Element && old.tagName === next.tagName) {
      for (const name of old.getAttributeNames()) if (!next.hasAttribute(name)) old.removeAttribute(name);
      for (const { name, value } of next.attributes) {
        if (old.getAttribute(name) !== value) old.setAttribute(name, value);
      }
      if (old instanceof HTMLElement && next instanceof HTMLElement) old.onclick = next.onclick;
      patch(old, [...next.childNodes]);
    } else if (!old.isEqualNode(next)) {
      old.replaceWith(next);
    }
  });
  for (const extra of [...parent.childNodes].slice(wanted.length)) extra.remove();
}

/** @type {(title: string, content: Content, actions?: Content) => HTMLElement} */
export const card = (title, content, actions = null) =>
  h("section", { class: "card" },
    h("div", { class: "heading" }, h("h2", {}, title), h("div", { class: "actions" }, actions)), content);

/** @type {(rows: Row[], columns: Column[], whenEmpty: string) => HTMLElement} */
export function table(rows, columns, whenEmpty) {
  if (rows.length === 0) return h("p", { class: "quiet" }, whenEmpty);
  /** @type {(column: Column) => Row} */
  const look = (column) => ({ class: Boolean(column.numeric) && "number" });
  /** @type {(row: Row) => HTMLElement} */
  const line = (row) => h("tr", { "data-key": JSON.stringify([row.application, row.kind, row.name]) },
    columns.map((column) => h("td", look(column), column.cell(row))));
  return h("table", {},
    h("thead", {}, h("tr", {}, columns.map((column) => h("th", { scope: "col", ...look(column) }, column.title)))),
    h("tbody", {}, rows.map(line)));
}

/** `subject` is added to the label that a screen reader speaks, as in "Stop shop".
 * @type {(text: string, onclick: () => void, subject?: string) => HTMLElement} */
export const button = (text, onclick, subject = "") =>
  h("button", {
    type: "button",
    onclick,
    "aria-label": subject !== "" && `${text} ${subject}`,
    "data-key": `${text} ${subject}`,
  }, text);

/** @type {(text: string, control: HTMLElement) => HTMLElement} */
export const field = (text, control) => h("label", {}, h("span", {}, text), control);

let noticeTimer = 0;

/** Shows a message at the foot of the window, in place of the one before.
 * @type {(text: string, stays?: "briefly" | "until closed") => void} */
export function notify(text, stays = "briefly") {
  const clear = () => replace(byId("notice"), null);
  replace(byId("notice"), [h("span", {}, text), stays === "until closed" && button("Dismiss", clear)]);
  clearTimeout(noticeTimer);
  if (stays === "briefly") noticeTimer = setTimeout(clear, 5000);
}
