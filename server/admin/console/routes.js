// Draws each component's way to its work manager, and on to the class and constraints. What is shared is drawn once.
import { h, svg } from "./dom.js";

const box = { width: 270, height: 42, across: 370, down: 52, top: 24, letters: 36 };
const headings = ["Component", "Work manager or pool", "Request class and constraints"];

/** @typedef {{name: string, detail: string, look: string, from: Box[], x: number, y: number}} Box */

/** @type {(components: Row[]) => Box[][]} */
function columnsOf(components) {
  /** @type {Map<string, Box>[]} */
  const columns = headings.map(() => new Map());
  /** @type {(column: number, id: string, name: string, detail: string, from: Box | null) => Box} */
  const add = (column, id, name, detail, from) => {
    const found = columns[column].get(id) || { name, detail, look: "", from: [], x: column * box.across, y: 0 };
    if (from && !found.from.includes(from)) found.from.push(from);
    if (column === 2 && found.from.length > 1) found.look = "shared";
    columns[column].set(id, found);
    return found;
  };
  components.forEach((component, index) => {
    const { application, module, runs_under: target } = component;
    const place = module === application ? application : `${application} / ${module}`;
    const detail = component.policy_missing ? `no policy is named ${component.dispatch_policy}` : component.kind;
    const name = component.name === "*" ? "any servlet" : component.name;
    const start = add(0, String(index), `${place}: ${name}`, detail, null);
    if (component.policy_missing) start.look = "missing";
    // Each application has its own instance of a work manager, but a pool is one for all.
    const isPool = target.kind === "thread-pool";
    const manager = isPool ? add(1, target.id, target.name, target.summary, start)
      : add(1, `${application} ${target.id}`, target.name, `for ${application}; ${target.scope} scope`, start);
    for (const limit of target.limits) {
      add(2, limit.id, limit.name, limit.summary.replace(` (${limit.name})`, ""), manager);
    }
  });
  return columns.map((column) => [...column.values()]);
}

/** Puts each box level with those that lead to it, where there is room.
 * @type {(column: Box[]) => void} */
function place(column) {
  for (const each of column) each.y = each.from.reduce((sum, source) => sum + source.y / each.from.length, 0);
  let free = box.top;
  for (const each of column.sort((a, b) => a.y - b.y)) {
    each.y = Math.max(each.y, free);
    free = each.y + box.down;
  }
}

/** @type {(text: string, letters: number) => string} */
const cut = (text, letters) => (text.length > letters ? `${text.slice(0, letters - 1)}…` : text);

/** @type {(each: Box) => Element} */
function drawBox(each) {
  const detail = each.look === "shared" ? `shared by ${each.from.length}: ${each.detail}` : each.detail;
  return svg("g", { class: each.look, transform: `translate(${each.x + 1} ${each.y})` },
    svg("title", {}, `${each.name}; ${detail}`, each.from.map((source) => `; from ${source.name}`)),
    svg("rect", { width: box.width, height: box.height, rx: 6 }),
    svg("text", { x: 10, y: 18 }, cut(each.name, box.letters)),
    svg("text", { x: 10, y: 33, class: "quiet" }, cut(detail, box.letters + 6)));
}

/** @type {(from: Box, to: Box) => Element} */
function drawLine(from, to) {
  const [x1, y1, y2] = [from.x + box.width + 1, from.y + box.height / 2, to.y + box.height / 2];
  const middle = (x1 + to.x) / 2;
  return svg("path", { class: to.look, d: `M${x1} ${y1}C${middle} ${y1} ${middle} ${y2} ${to.x + 1} ${y2}` });
}

/** @type {(components: Row[]) => Element} */
export function routeDiagram(components) {
  if (components.length === 0) return h("p", { class: "quiet" }, "No component is deployed.");
  const columns = columnsOf(components);
  columns.forEach(place);
  const boxes = columns.flat();
  const height = Math.max(...boxes.map((each) => each.y)) + box.down;
  return svg("svg", { class: "routes", viewBox: `0 0 ${2 * box.across + box.width + 2} ${height}` },
    headings.map((text, index) => svg("text", { x: index * box.across + 1, y: 12, class: "quiet" }, text)),
    boxes.map((each) => each.from.map((source) => drawLine(source, each))),
    boxes.map(drawBox));
}
