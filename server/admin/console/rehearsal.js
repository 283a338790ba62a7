// The part of an edit's preview that shows what the edit would have done to the recent traffic.
import { call, reasonOf } from "./api.js";
import { h, replace, svg, table } from "./dom.js";
import { figure, span } from "./format.js";

/** @type {(row: Row) => string} */
const nameOf = (row) => `${row.application}/${row.name}`;

/** @type {(title: string, key: string, format: (value: number) => string) => Column} */
const pairColumn = (title, key, format) =>
  ({ title, numeric: true, cell: (row) => `${format(row.recorded[key])} → ${format(row.rehearsed[key])}` });

/** @type {Column[]} */
const columns = [
  { title: "Work manager", cell: nameOf },
  pairColumn("Refused", "refused", figure),
  pairColumn("Mean wait", "mean_wait_ms", span),
  pairColumn("p99 wait", "p99_wait_ms", span),
  { title: "Limit", cell: (row) => (row.rehearsed.limit === "none" ? "–" : row.rehearsed.limit) },
];

/** Two bars for each work manager's p99 wait.
 * @type {(managers: Row[]) => Element} */
function chart(managers) {
  const [width, longestBar, line] = [600, 420, 16];
  const most = Math.max(1, ...managers.flatMap((row) => [row.recorded.p99_wait_ms, row.rehearsed.p99_wait_ms]));
  const shapes = managers.map((row, index) => [
    svg("text", { x: 0, y: (3.5 * index + 0.8) * line }, nameOf(row)),
    ["recorded", "rehearsed"].map((side, offset) => {
      const [y, length] = [(3.5 * index + 1 + offset) * line, 1 + longestBar * row[side].p99_wait_ms / most];
      return [
        svg("rect", { class: side, x: 0, y, width: length, height: line - 3 }),
        svg("text", { x: length + 6, y: y + line - 5 }, `${span(row[side].p99_wait_ms)} ${side}`),
      ];
    }),
  ]);
  const viewBox = `0 0 ${width} ${3.5 * line * managers.length}`;
  return svg("svg", { class: "bars", viewBox, role: "img", "aria-label": "p99 wait, recorded and rehearsed" }, shapes);
}

/** @type {(answer: Row) => Content} */
function view(answer) {
  if (answer.work_managers.length === 0) return h("p", { class: "quiet" }, "No recent traffic would be affected.");
  /** @type {(sentences: string[]) => Content} */
  const list = (sentences) => h("ul", {}, sentences.map((sentence) => h("li", {}, sentence)));
  return [
    h("p", {}, `What it would have done to ${span(1000 * answer.seconds)} of recent traffic:`),
    h("p", { class: answer.fidelity.trustworthy ? "quiet" : "bad" }, answer.fidelity.text),
    answer.warnings.map((/** @type {string} */ warning) => h("p", { class: "warn" }, warning)),
    chart(answer.work_managers),
    table(answer.work_managers, columns, ""),
    h("details", {}, h("summary", {}, "What is not modelled, or left out"),
      list([...answer.not_modelled, ...answer.left_out])),
  ];
}

/** Returns at once, and fills the element in when the server has answered. The edit can be applied meanwhile.
 * @type {(request: Row) => HTMLElement} */
export function rehearsal({ kind, name, settings }) {
  const element = h("div", { class: "fields rehearsal", role: "status" },
    h("p", { class: "quiet" }, "Rehearsing it against the recent traffic…"));
  call("/rehearse", { kind, name, settings }).then(
    (answer) => replace(element, view(answer)),
    (error) => replace(element, h("p", { class: "quiet" }, `It could not be rehearsed: ${reasonOf(error)}`)));
  return element;
}
