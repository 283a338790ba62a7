// Named pools, data sources and queues.
import { call, mayChange } from "./api.js";
import { openDialog } from "./dialog.js";
import { button, card, h, patch, table } from "./dom.js";
import { numberColumn, state, stateColumn, textColumn, whyColumn } from "./format.js";

const poolColumns = [
  whyColumn,
  textColumn("Kind", "kind"),
  numberColumn("Threads", "current_thread_count"),
  numberColumn("Maximum", "max_threads"),
  numberColumn("Active", "active_count"),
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

/** @type {(row: Row) => Content} */
function pauseButton({ name, paused }) {
  const verb = paused ? "Resume" : "Pause";
  return mayChange() && h("div", { class: "actions" }, button(verb, () => openDialog(`${verb} ${name}`, {
    content: h("p", {}, paused ? "Its messages are delivered again." : "It takes messages, but delivers none."),
    verb,
    act: () => call(`/queues/${verb.toLowerCase()}`, { name })
      .then(() => `${name} is ${paused ? "resumed" : "paused"}.`),
  }), name));
}

/** @type {Column[]} */
const queueColumns = [
  whyColumn,
  textColumn("Kind", "kind"),
  { title: "State", cell: (row) => state(row.paused ? "paused" : "running") },
  numberColumn("Waiting", "depth"),
  numberColumn("In flight", "in_flight"),
  numberColumn("Sent", "sent"),
  numberColumn("Handled", "acknowledged"),
  numberColumn("Redelivered", "redelivered"),
  numberColumn("Dead", "dead"),
  {
    title: "Consumers",
    cell: (row) => row.consumers.map((/** @type {Row} */ each) =>
      `${each.name}: ${each.consuming} of ${each.limit}`).join(", ") || "–",
  },
  { title: "", cell: pauseButton },
];

/** @type {() => Page} */
export function resourcesPage() {
  const content = h("div", { class: "stack" });
  return {
    content,
    update: (status) => patch(content, [
      card("Thread pools", table(status.thread_pools, poolColumns, "config.xml has none.")),
      card("Data sources", table(status.data_sources, sourceColumns, "config.xml has none.")),
      card("Queues and topics", table(status.queues, queueColumns, "config.xml has none.")),
    ]),
  };
}
