// The domain's work managers, request classes and constraints, and how full each constraint is.
import { mayChange, read } from "./api.js";
import { button, card, h, patch, table } from "./dom.js";
import { classKinds, constraintKinds, edit, remove } from "./editor.js";
import { numberColumn, textColumn } from "./format.js";

/** @type {(kind: string) => string} */
const shortKind = (kind) => kind.replace(/-(request-class|constraint)$/, "");

/** @type {(title: string, kinds: string[], entries: Row[]) => HTMLElement} */
function section(title, kinds, entries) {
  /** @type {Column[]} */
  const columns = [
    textColumn("Name", "name"),
    { title: "Kind", cell: (row) => shortKind(row.kind) },
    { title: "Settings", cell: (row) => Object.entries(row.settings).map((pair) => pair.join(" ")).join(", ") || "–" },
    {
      title: "",
      cell: (row) => mayChange() && h("div", { class: "actions" },
        button("Edit", () => edit(row.kind, row, entries), row.name), button("Delete", () => remove(row), row.name)),
    },
  ];
  return card(title, table(entries.filter((entry) => kinds.includes(entry.kind)), columns, "config.xml has none."),
    mayChange() && kinds.map((kind) => button(`New ${shortKind(kind)}`, () => edit(kind, null, entries))));
}

/** @type {Column[]} */
const useColumns = [
  textColumn("Constraint", "name"),
  { title: "Defined in", cell: (row) => row.application || "config.xml" },
  textColumn("Kind", "kind"),
  numberColumn("In use", "in_use"),
  numberColumn("Limit", "count"),
  numberColumn("Waiting", "waiting"),
];

/** @type {() => Page} */
export function tuningPage() {
  const content = h("div", { class: "stack" });
  return {
    content,
    async update(status) {
      const { entries } = await read("/config");
      patch(content, [
        section("Work managers", ["work-manager"], entries),
        section("Request classes", classKinds, entries),
        section("Constraints", constraintKinds, entries),
        card("Constraints now", table(status.constraints, useColumns, "No constraint is in use.")),
      ]);
    },
  };
}
