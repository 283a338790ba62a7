// Figures and states as an operator reads them, and the columns that show them.
import { h } from "./dom.js";

/** @type {(value: number) => string} */
export const figure = (value) => value.toLocaleString("en", { maximumFractionDigits: value < 100 ? 1 : 0 });

/** @type {(milliseconds: number) => string} */
export function span(milliseconds) {
  if (milliseconds < 1000) return `${figure(milliseconds)} ms`;
  if (milliseconds < 120e3) return `${figure(milliseconds / 1000)} s`;
  return milliseconds < 7200e3 ? `${Math.round(milliseconds / 60e3)} min` : `${figure(milliseconds / 3600e3)} h`;
}

/** @type {(count: number) => string} */
export function bytes(count) {
  const units = ["bytes", "KiB", "MiB", "GiB"];
  const power = Math.min(units.length - 1, Math.floor(Math.log2(Math.max(1, count)) / 10));
  return `${figure(count / 1024 ** power)} ${units[power]}`;
}

/** @type {Record<string, string>} */
const tones = {
  running: "good", busy: "good", idle: "quiet", stopped: "quiet", undeployed: "quiet",
  waiting: "quiet", "running-elsewhere": "good",
  failed: "bad", stuck: "bad", "shut-down": "bad", admin: "bad", restarting: "bad", down: "bad", unavailable: "bad",
  unknown: "bad", trouble: "bad", exhausted: "bad",
};

/** @type {(name: string) => HTMLElement} */
export const state = (name) => h("span", { class: `state ${tones[name] || "warn"}` }, name);

/** @type {(title: string, key: string) => Column} */
export const textColumn = (title, key) => ({ title, cell: (row) => row[key] || "–" });

/** @type {(title: string, key: string) => Column} */
export const numberColumn = (title, key) => ({
  title,
  numeric: true,
  cell: (row) => (typeof row[key] !== "number" ? "–" : (key.endsWith("_ms") ? span : figure)(row[key])),
});

/** @type {Column} */
export const stateColumn = { title: "State", cell: (row) => state(row.state) };

/** @type {(text: string, target: string) => HTMLElement} */
export const whyLink = (text, target) =>
  h("a", { href: `#why/${encodeURIComponent(target)}`, title: "Why does it wait?" }, text);

/** Links a row of `work_managers` to its answer. The server's own have no application.
 * @type {(text: string, row: Row) => HTMLElement} */
export const managerLink = (text, row) => whyLink(text, row.application ? `${row.application}/${row.name}` : row.name);

/** @type {Column} */
export const whyColumn = { title: "Name", cell: (row) => whyLink(row.name, row.name) };
