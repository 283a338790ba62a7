// Draws a line from each component to its work manager, and on to that one's request class and constraints. What is
// shared is drawn once.
import { h, svg } from "./dom.js";

const layout = {
  boxWidth: 270, columnWidth: 370, gap: 10, top: 24, lineHeight: 15, nameLetters: 28, detailLetters: 34,
};
const headings = ["Component", "Work manager or pool", "Request class and constraints"];

/** `from` has the boxes of the column before that lead to this one. `look` is its CSS class.
 * @typedef {{name: string, detail: string, look: string, from: Box[], x: number, y: number}} Box */

/** @type {(routing: Row) => Box[][]} */
function columnsOf(routing) {
  /** @type {Map<string, Box>[]} */
  const columns = headings.map(() => new Map());

  /** @type {(column: number, id: string, name: string, detail: string, from: Box | null) => Box} */
  function add(column, id, name, detail, from) {
    const box = columns[column].get(id) || { name, detail, look: "", from: [], x: column * layout.columnWidth, y: 0 };
    if (from && !box.from.includes(from)) box.from.push(from);
    if (column === 2 && box.from.length > 1) box.look = "shared";
    columns[column].set(id, box);
    return box;
  }

  /** Each application has its own instance of a work manager, but all of them share a named pool.
   * @type {(entry: Row, from: Box | null) => void} */
  function addExecutor({ application, runs_under: target }, from) {
    const executor = target.kind === "thread-pool" ? add(1, target.id, target.name, target.summary, from)
      : add(1, `${application} ${target.id}`, target.name, `for ${application}; ${target.scope} scope`, from);
    for (const limit of target.limits) {
      add(2, limit.id, limit.name, limit.summary.replace(` (${limit.name})`, ""), executor);
    }
  }

  routing.components.forEach((/** @type {Row} */ component, /** @type {number} */ index) => {
    const { application, module, kind, policy_missing: isMissing } = component;
    const place = module === application ? application : `${application} / ${module}`;
    const detail = `${kind} of ${place}${isMissing ? `; no policy is named ${component.dispatch_policy}` : ""}`;
    const box = add(0, String(index), component.name === "*" ? "any servlet" : component.name, detail, null);
    if (isMissing) box.look = "missing";
    addExecutor(component, box);
  });
  // No component leads to a work manager that code looks up by name, but it shares constraints like any other.
  for (const entry of routing.work_managers) addExecutor(entry, null);
  return columns.map((column) => [...column.values()]);
}

/** Breaks text into lines, at a space where there is one.
 * @type {(text: string, letters: number) => string[]} */
const wrap = (text, letters) => text.match(new RegExp(`.{1,${letters}}(?:\\s|$)|.{1,${letters}}`, "gsu")) || [];

/** @type {(box: Box) => string} */
const detailOf = (box) => (box.look === "shared" ? `shared by ${box.from.length}: ${box.detail}` : box.detail);

/** @type {(box: Box) => {text: string, look: string}[]} */
const linesOf = (box) => [
  ...wrap(box.name, layout.nameLetters).map((text) => ({ text, look: "" })),
  ...wrap(detailOf(box), layout.detailLetters).map((text) => ({ text, look: "quiet" })),
];

/** @type {(box: Box) => number} */
const heightOf = (box) => 12 + layout.lineHeight * linesOf(box).length;

/** Puts each box level with those that lead to it, or lower if that place is taken. The others come last.
 * @type {(column: Box[]) => void} */
function arrange(column) {
  for (const box of column) box.y = box.from.reduce((sum, source) => sum + source.y / box.from.length, 0);
  let firstFree = layout.top;
  for (const box of column.sort((a, b) => Number(a.from.length === 0) - Number(b.from.length === 0) || a.y - b.y)) {
    box.y = Math.max(box.y, firstFree);
    firstFree = box.y + heightOf(box) + layout.gap;
  }
}

/** @type {(box: Box) => Element} */
const drawBox = (box) => svg("g", { class: box.look, transform: `translate(${box.x + 1} ${box.y})` },
  svg("title", {}, `${box.name}; ${detailOf(box)}`, box.from.map((source) => `; from ${source.name}`)),
  svg("rect", { width: layout.boxWidth, height: heightOf(box), rx: 6 }),
  linesOf(box).map(({ text, look }, row) =>
    svg("text", { x: 10, y: 18 + row * layout.lineHeight, class: look }, text)));

/** @type {(from: Box, to: Box) => Element} */
function drawLine(from, to) {
  const [x1, y1, y2] = [from.x + layout.boxWidth + 1, from.y + heightOf(from) / 2, to.y + heightOf(to) / 2];
  const middle = (x1 + to.x) / 2;
  return svg("path", { class: to.look, d: `M${x1} ${y1}C${middle} ${y1} ${middle} ${y2} ${to.x + 1} ${y2}` });
}

/** `routing` is the reply of the route of that name.
 * @type {(routing: Row) => Element} */
export function routingDiagram(routing) {
  const columns = columnsOf(routing);
  const boxes = columns.flat();
  if (boxes.length === 0) return h("p", { class: "quiet" }, "No component is deployed.");
  columns.forEach(arrange);
  const height = boxes.reduce((lowest, box) => Math.max(lowest, box.y + heightOf(box)), 0) + layout.gap;
  return svg("svg", { class: "diagram", viewBox: `0 0 ${2 * layout.columnWidth + layout.boxWidth + 2} ${height}` },
    headings.map((text, index) => svg("text", { x: index * layout.columnWidth + 1, y: 12, class: "quiet" }, text)),
    boxes.map((box) => box.from.map((source) => drawLine(source, box))),
    boxes.map(drawBox));
}
