// Creates, edits and deletes what config.xml's self-tuning holds, through the route that `reeve config` uses.
import { call, read, reasonOf } from "./api.js";
import { openDialog } from "./dialog.js";
import { field, h, notify } from "./dom.js";
import { rehearsal } from "./rehearsal.js";

export const classKinds = ["fair-share-request-class", "response-time-request-class", "context-request-class"];
export const constraintKinds = ["max-threads-constraint", "min-threads-constraint", "capacity"];

/** The settings of each kind. Every kind also has `target` and `notes`.
 * @type {Record<string, string[]>} */
const keysByKind = {
  "work-manager": [
    ...classKinds, ...constraintKinds, "max-queue-wait-millis", "ignore-stuck-threads",
    "share-by.key", "share-by.max-threads-each", "share-by.capacity-each",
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

/** Reads the lines of a context class's text area, as "user:NAME=CLASS" in the order typed.
 * @type {(text: string) => Map<string, string>} */
function parseCases(text) {
  const cases = new Map();
  for (const line of text.split("\n").map((each) => each.trim()).filter(Boolean)) {
    const [key, ...value] = line.split("=").map((part) => part.trim());
    if (!isCase(key) || !value[0]) throw new Error(`write '${line}' as user:NAME=CLASS or group:NAME=CLASS`);
    if (cases.has(key)) throw new Error(`${key} is given twice`);
    cases.set(key, value.join("="));
  }
  return cases;
}

/** The first case that matches wins. So if anything differs, all cases are sent, and the server keeps their order.
 * @type {(text: string, before: Record<string, string>) => [string, string][]} */
function changedCases(text, before) {
  const old = Object.entries(before).filter(([key]) => isCase(key));
  const typed = parseCases(text);
  if (JSON.stringify([...typed]) === JSON.stringify(old)) return [];
  /** @type {[string, string][]} */
  const removed = old.filter(([key]) => !typed.has(key)).map(([key]) => [key, ""]);
  return [...removed, ...typed];
}

/** The settings in which the fields differ from `before`, as "key=value". Removals come first.
 * @type {(fields: HTMLElement, before: Record<string, string>) => string[]} */
function changedSettings(fields, before) {
  const controls = [.../** @type {NodeListOf<HTMLInputElement>} */ (fields.querySelectorAll("[name]"))];
  if (controls.filter((each) => classKinds.includes(each.name) && each.value).length > 1) {
    throw new Error("a work manager has one request class");
  }
  const changed = controls.flatMap((each) => {
    if (each.name === "cases") return changedCases(each.value, before);
    return each.value.trim() === (before[each.name] || "") ? [] : [[each.name, each.value.trim()]];
  });
  return changed.sort((a, b) => Number(a[1] !== "") - Number(b[1] !== "")).map(([key, value]) => `${key}=${value}`);
}

/** Quotes a word for a POSIX shell, if it needs that.
 * @type {(word: string) => string} */
const shellWord = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replace(/'/g, "'\\''")}'`);

/** The command that makes the same change. After "--", a word that starts with a hyphen is not read as an option.
 * @type {(request: Row) => string} */
function commandFor({ action, kind, name, settings }) {
  const operands = [kind, name, ...settings].map(shellWord);
  return ["reeve config", action, ...(name.startsWith("-") ? ["--"] : []), ...operands].join(" ");
}

/** Makes a dry run, and resolves with the step that shows it and can apply it.
 * @type {(request: Row) => Promise<Step>} */
async function preview(request) {
  if (request.action === "set" && request.settings.length === 0) throw new Error("no field has been changed");
  const { changed, moves, report } = await call("/config/edit", { ...request, dry_run: true });
  /** @type {string[]} */
  const lines = [...changed, ...moves.map((/** @type {Row} */ move) =>
    `${move.application}, module ${move.module}: ${move.component} moves from ${move.from} to ${move.to}`)];
  return {
    content: [
      h("p", {}, lines.length > 0 ? "This changes config.xml and the running server:" : "This changes only the file."),
      h("ul", {}, lines.map((line) => h("li", {}, line))),
      Boolean(report) && h("pre", { class: "warn" }, report),
      request.action !== "delete" && rehearsal(request),
      h("pre", { class: "quiet command" }, commandFor(request)),
    ],
    verb: "Apply",
    act: (attempt) => attempt.send(() => call("/config/edit", request))
      .then(() => ({ notice: `The change to ${request.name} is applied.` })),
  };
}

/** Opens the form for `entry`, or for a new one if that is null. `entries` are all that config.xml has.
 * @type {(kind: string, entry: Row | null, entries: Row[]) => void} */
export function edit(kind, entry, entries) {
  const before = entry ? entry.settings : {};
  const name = h("input", { name: "name", required: true, autocomplete: "off" });
  const cases = Object.keys(before).filter(isCase).map((key) => `${key}=${before[key]}`).join("\n");
  const fields = h("div", { class: "fields" },
    kind === "context-request-class" &&
      field("cases, one a line; the first match wins",
        h("textarea", { name: "cases", rows: 4, placeholder: "group:staff=High" }, cases)),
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

/** @type {(kind: string, name: string) => Promise<void>} */
export const editNamed = (kind, name) => read("/config").then(({ entries }) => {
  const entry = entries.find((/** @type {Row} */ each) => each.kind === kind && each.name === name);
  if (!entry) throw new Error(`config.xml no longer has the ${kind} ${name}`);
  edit(kind, entry, entries);
}).catch((error) => notify(reasonOf(error), "until closed"));

/** @type {(entry: Row) => Promise<void>} */
export const remove = ({ kind, name }) => preview({ action: "delete", kind, name, settings: [] })
  .then((step) => openDialog(`Delete ${kind} ${name}`, step), (error) => notify(reasonOf(error), "until closed"));
