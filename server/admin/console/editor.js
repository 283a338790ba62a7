// Creates, edits and deletes what config.xml's self-tuning holds, through the route that `reeve config` uses.
import { call, reasonOf } from "./api.js";
import { openDialog } from "./dialog.js";
import { field, h, notify } from "./dom.js";

export const classKinds = ["fair-share-request-class", "response-time-request-class", "context-request-class"];
export const constraintKinds = ["max-threads-constraint", "min-threads-constraint", "capacity"];

/** Each kind's settings, beside the target and notes that all have.
 * @type {Record<string, string[]>} */
const keysByKind = {
  "work-manager": [
    ...classKinds, ...constraintKinds, "max-queue-wait-millis", "ignore-stuck-threads",
    ...["stuck-thread-count", "max-stuck-thread-time", "resume-when-unstuck"]
      .map((key) => `work-manager-shutdown-trigger.${key}`),
  ],
  "fair-share-request-class": ["fair-share"],
  "response-time-request-class": ["goal-ms"],
  "context-request-class": [],
  "max-threads-constraint": ["count", "connection-pool-name", "queue-size"],
  "min-threads-constraint": ["count"],
  capacity: ["count"],
};

/** @type {(key: string) => boolean} */
const isCase = (key) => /^(user|group):/.test(key);

/** @type {(key: string, value: string, entries: Row[]) => HTMLElement} */
function control(key, value, entries) {
  const isFlag = /(ignore-stuck-threads|resume-when-unstuck)$/.test(key);
  if (!isFlag && !(key in keysByKind)) return h("input", { name: key, value, autocomplete: "off" });
  const choices = isFlag ? ["true", "false"] : entries.filter((entry) => entry.kind === key).map((entry) => entry.name);
  return h("select", { name: key }, [...new Set(["", ...choices, value])].map((choice) =>
    h("option", { value: choice, selected: choice === value }, choice || "–")));
}

/** The settings in which the fields differ from `before`, as "key=value". Removals come first.
 * @type {(fields: HTMLElement, before: Record<string, string>) => string[]} */
function changedSettings(fields, before) {
  const after = new Map(Object.keys(before).filter(isCase).map((key) => [key, ""]));
  for (const each of /** @type {NodeListOf<HTMLInputElement>} */ (fields.querySelectorAll("[name]"))) {
    const lines = each.name === "cases" ? each.value.split("\n") : [`${each.name}=${each.value}`];
    for (const [key, ...value] of lines.filter((line) => line.trim()).map((line) => line.split("="))) {
      if (value.length === 0) throw new Error(`write '${key}' as user:NAME=CLASS or group:NAME=CLASS`);
      after.set(key.trim(), value.join("=").trim());
    }
  }
  const changed = [...after].filter(([key, value]) => value !== (before[key] || ""));
  if (classKinds.filter((kind) => after.get(kind)).length > 1) throw new Error("a work manager has one request class");
  return changed.sort((a, b) => Number(a[1] !== "") - Number(b[1] !== "")).map(([key, value]) => `${key}=${value}`);
}

/** @type {(request: Row) => Promise<import("./dialog.js").Step>} */
async function preview(request) {
  const { changed, moves, report } = await call("/config/edit", { ...request, dry_run: true });
  /** @type {string[]} */
  const lines = [...changed, ...moves.map((/** @type {Row} */ move) =>
    `${move.application}, module ${move.module}: ${move.component} moves from ${move.from} to ${move.to}`)];
  const command = ["reeve config", request.action, request.kind, request.name, ...request.settings].join(" ");
  return {
    content: [
      h("p", {}, lines.length > 0 ? "This changes config.xml and the running server:" : "This changes only the file."),
      h("ul", {}, lines.map((line) => h("li", {}, line))),
      Boolean(report) && h("pre", { class: "warn" }, report),
      h("pre", { class: "quiet" }, command),
    ],
    verb: "Apply",
    act: () => call("/config/edit", request).then(() => `The change to ${request.name} is applied.`),
  };
}

/** `entry` is null for a new one.
 * @type {(kind: string, entry: Row | null, entries: Row[]) => void} */
export function edit(kind, entry, entries) {
  const before = entry ? entry.settings : {};
  const name = h("input", { name: "name", required: true, autocomplete: "off" });
  const cases = Object.keys(before).filter(isCase).map((key) => `${key}=${before[key]}`).join("\n");
  const fields = h("div", { class: "fields" },
    kind === "context-request-class" &&
      field("cases, one a line", h("textarea", { name: "cases", rows: 4, placeholder: "group:staff=High" }, cases)),
    [...keysByKind[kind], "target", "notes"].map((key) =>
      field(key.replace("work-manager-shutdown-trigger.", "trigger: "), control(key, before[key] || "", entries))));
  openDialog(entry ? `Edit ${kind} ${entry.name}` : `New ${kind}`, {
    content: [!entry && field("name", name), fields],
    verb: "Preview",
    act: () => preview({
      action: entry ? "set" : "create",
      kind,
      name: entry ? entry.name : name.value.trim(),
      settings: changedSettings(fields, before),
    }),
  });
}

/** @type {(entry: Row) => Promise<void>} */
export const remove = ({ kind, name }) => preview({ action: "delete", kind, name, settings: [] })
  .then((step) => openDialog(`Delete ${kind} ${name}`, step), (error) => notify(reasonOf(error)));
