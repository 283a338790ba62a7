// The timers of the running applications.
import { read } from "./api.js";
import { card, h, patch, table } from "./dom.js";
import { figure, state, textColumn, whyLink } from "./format.js";

/** In the browser's time zone, with UTC in the tooltip.
 * @type {(time: string | null) => Content} */
const moment = (time) => (time === null ? "–" : h("time", { datetime: time, title: time },
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" })));

/** @type {Column[]} */
const timerColumns = [
  textColumn("Application", "application"),
  { title: "Timer", cell: (row) => (row.name ? whyLink(row.name, `${row.application}/${row.name}`) : "–") },
  { title: "Schedule", cell: (row) => [row.schedule, row.one_member && h("div", { class: "quiet" }, "on one member")] },
  textColumn("Work manager", "work_manager"),
  { title: "State", cell: (row) => [state(row.state), row.trouble !== "" && h("div", { class: "bad" }, row.trouble)] },
  {
    title: "Last run",
    cell: (row) => [moment(row.last_run), row.one_member && row.last_run && ` on ${row.last_server}`],
  },
  { title: "Next run", cell: (row) => moment(row.next_run) },
  {
    title: "Last failure",
    cell: (row) => [moment(row.last_failed), row.last_failure !== "" && h("div", { class: "bad" }, row.last_failure)],
  },
];

/** @type {() => Page} */
export function timersPage() {
  const content = h("div", { class: "stack" });
  return {
    content,
    async update() {
      const { timers, left_out: leftOut } = await read("/timers");
      patch(content, card("Timers", [
        table(timers, timerColumns, "No running application has one."),
        leftOut > 0 && h("p", { class: "quiet" }, `${figure(leftOut)} more timers without a name are not listed.`),
      ]));
    },
  };
}
