// What applications share: the server's own resources, named pools, data sources and queues.
import { call, mayChange } from "./api.js";
import { openDialog } from "./dialog.js";
import { button, card, h, patch, table } from "./dom.js";
import { bytes, figure, numberColumn, state, stateColumn, textColumn, whyColumn } from "./format.js";
import { messagesPage } from "./messages.js";

/** @type {(resource: Row, count: number) => string} */
const amount = (resource, count) => (resource.unit === "bytes" ? bytes(count) : figure(count));

/** Lists the accounts that hold something or have been refused, the largest first.
 * @type {(resource: Row) => Content} */
function accountList(resource) {
  /** @type {Row[]} */
  const accounts = resource.accounts.filter((/** @type {Row} */ each) => each.used > 0 || each.refused > 0);
  if (accounts.length === 0) return "–";
  return accounts.sort((a, b) => b.used - a.used).map((each) => h("div", {},
    each.application ? `${each.application} version ${each.version}` : "the server",
    `: ${amount(resource, each.used)}`,
    each.refused > 0 && `, ${figure(each.refused)} refused`,
    each.exhausted && [" ", state("exhausted")]));
}

/** @type {Column[]} */
const sharedColumns = [
  whyColumn,
  { title: "In use", numeric: true, cell: (row) => amount(row, row.used) },
  { title: "Total", numeric: true, cell: (row) => amount(row, row.total) },
  { title: "Used by", cell: accountList },
  textColumn("Set by", "setting"),
];

const poolColumns = [
  whyColumn,
  textColumn("Kind", "kind"),
  numberColumn("Threads", "current_thread_count"),
  numberColumn("Maximum", "max_threads"),
  numberColumn("Active", "active_count"),
  numberColumn("Stuck", "stuck"),
  numberColumn("Queued", "queue_size"),
  numberColumn("Blocked", "blocked_count"),
  numberColumn("Completed", "completed_task_count"),
  numberColumn("Rejected", "rejected_count"),
  numberColumn("Handed off", "handed_off_count"),
];

const sourceColumns = [
  whyColumn,
  stateColumn,
  numberColumn("In use", "in_use"),
  numberColumn("Idle", "idle"),
  numberColumn("Maximum", "max_capacity"),
  numberColumn("Waiting", "waiting"),
  numberColumn("Leases", "leases"),
  numberColumn("Timeouts", "timeouts"),
  textColumn("Reason", "reason"),
];

/** Resumes a queue that is paused, and pauses one that is not.
 * @type {(name: string, paused: boolean) => HTMLElement} */
export function pauseButton(name, paused) {
  const verb = paused ? "Resume" : "Pause";
  return button(verb, () => openDialog(`${verb} ${name}`, {
    content: h("p", {}, paused ? "Its messages are delivered again." : "It takes messages, but delivers none."),
    verb,
    act: (attempt) => attempt.send(() => call(`/queues/${verb.toLowerCase()}`, { name }))
      .then(() => ({ notice: `${name} is ${paused ? "resumed" : "paused"}.` })),
  }), name);
}

/** @type {(row: Row) => Content} */
function queueState(row) {
  if (!row.trouble) return state(row.paused ? "paused" : "running");
  return [state("trouble"), h("div", { class: "bad" }, `These figures are out of date: ${row.trouble}`)];
}

/** @type {(queue: string) => void} */
function browse(queue) {
  location.hash = `resources/${encodeURIComponent(queue)}`;
}

/** @type {Column[]} */
const queueColumns = [
  whyColumn,
  textColumn("Kind", "kind"),
  { title: "State", cell: queueState },
  numberColumn("Waiting", "depth"),
  numberColumn("In flight", "in_flight"),
  numberColumn("Delayed", "delayed"),
  numberColumn("Sent", "sent"),
  numberColumn("Handled", "acknowledged"),
  numberColumn("Redelivered", "redelivered"),
  numberColumn("Dead", "dead"),
  numberColumn("Expired", "expired"),
  {
    title: "Consumers",
    cell: (row) => row.consumers.map((/** @type {Row} */ each) =>
      `${each.name}: ${each.consuming} of ${each.limit}`).join(", ") || "–",
  },
  {
    title: "",
    cell: (row) => mayChange() && h("div", { class: "actions" },
      row.can_browse && button("Browse", () => browse(row.name), row.name), pauseButton(row.name, row.paused)),
  },
];

/** A queue that has changed its store is listed twice, and its name leads to the configured one.
 * @type {(rows: Row[]) => Row[]} */
const withCanBrowse = (rows) => rows.map((row) => ({
  ...row,
  can_browse: row.kind === "queue" &&
    (row.configured || !rows.some((each) => each.configured && each.name === row.name)),
}));

/** With the name of a queue, it shows that queue's messages instead.
 * @type {(queue: string) => Page} */
export function resourcesPage(queue) {
  if (queue) return messagesPage(queue);
  const content = h("div", { class: "stack" });
  return {
    content,
    update: (status) => patch(content, [
      card("Shared resources", table(status.shared_resources, sharedColumns, "There are none.")),
      card("Thread pools", table(status.thread_pools, poolColumns, "config.xml has none.")),
      card("Data sources", table(status.data_sources, sourceColumns, "config.xml has none.")),
      card("Queues and topics", table(withCanBrowse(status.queues), queueColumns, "config.xml has none.")),
    ]),
  };
}
