// The overview: what the threads do, and who gets them.
import { liveChart } from "./charts.js";
import { card, h, patch, table } from "./dom.js";
import { figure, managerLink, numberColumn, span, state, textColumn } from "./format.js";
import { gained, identityOf, meanWait, samples } from "./history.js";

const defaultShare = 50;
const shareSamples = 10;

/** @type {(...keys: string[]) => (sample: Sample) => number} */
const perSecond = (...keys) => (sample) => gained(sample.managers, ...keys) / sample.seconds;

/** How long the request that has waited longest has been waiting, in milliseconds.
 * @type {(sample: Sample) => number} */
const oldestWait = (sample) => sample.managers.reduce((longest, row) => Math.max(longest, row.oldest_wait_ms), 0);

/** The mean counts only requests that have got a thread, so it says nothing while none does.
 * @type {(sample: Sample) => [string, string]} */
function waitHeadline(sample) {
  const waiting = sample.managers.reduce((sum, row) => sum + row.pending, 0);
  if (waiting === 0) return [span(meanWait(sample.managers)), "mean, none waiting"];
  return [span(oldestWait(sample)), `for the oldest of ${figure(waiting)} waiting`];
}

const makeCharts = () => [
  liveChart("Threads", ({ pool }) => [figure(pool.busy), `busy of ${pool.threads}`], [
    { label: "busy", colour: "accent", value: ({ pool }) => Math.max(0, pool.busy - pool.hogging - pool.stuck) },
    { label: "hogging", colour: "warn", value: ({ pool }) => pool.hogging },
    { label: "stuck", colour: "bad", value: ({ pool }) => pool.stuck },
    { label: "idle", colour: "idle", value: ({ pool }) => pool.idle },
  ]),
  liveChart("Throughput", (sample) => [figure(perSecond("completed")(sample)), "a second"], [
    { label: "completed a second", colour: "good", value: perSecond("completed") },
  ]),
  liveChart("Queue wait", waitHeadline, [
    { label: "mean, ms", colour: "accent", value: (sample) => meanWait(sample.managers) },
    { label: "oldest waiting, ms", colour: "warn", value: oldestWait },
  ], false),
  liveChart("Refusals", (sample) => [figure(perSecond("rejected", "expired", "abandoned")(sample)), "a second"], [
    { label: "rejected", colour: "bad", value: perSecond("rejected") },
    { label: "expired", colour: "warn", value: perSecond("expired") },
    { label: "abandoned", colour: "idle", value: perSecond("abandoned") },
  ]),
];

/** A work manager without a request class is a class of its own.
 * @type {(sample: Sample) => Row[]} */
const classesIn = (sample) => [
  ...sample.classes.filter((row) => row.kind !== "context" || row.running_ms > 0),
  ...sample.managers
    .filter((row) => row.kind === "work-manager" && row.request_class === null && row.application !== "")
    .map((row) => ({ ...row, name: `${row.name} (no class)`, share: defaultShare })),
];

/** The versions of an application share one row.
 * @type {(row: Row) => string} */
const shareKey = (row) => JSON.stringify([row.application, row.kind, row.module, row.name]);

/** One row for each class, with its part of the shares (`wanted`) and of the recent thread time (`got`). Only classes
 * that had work count, since only those compete. */
function shareRows() {
  const recent = samples.slice(-shareSamples).map(classesIn);
  /** @type {Map<string, Row>} */
  const rows = new Map((recent[recent.length - 1] || []).map((row) => [shareKey(row), { ...row, used: 0 }]));
  for (const each of recent.flat()) {
    const row = rows.get(shareKey(each));
    // When a request completes, its time moves from running_ms to thread_ms.
    if (row) row.used += Math.max(0, each.gain.thread_ms + each.gain.running_ms);
  }
  const active = [...rows.values()].filter((row) => row.used > 0);
  const shares = active.reduce((sum, row) => sum + (row.share || 0), 0);
  const time = active.reduce((sum, row) => sum + row.used, 0);
  return [...rows.values()].map((row) =>
    (row.used > 0 ? { ...row, wanted: row.share ? row.share / shares : undefined, got: row.used / time } : row));
}

/** @type {(title: string, key: string) => Column} */
const barColumn = (title, key) => ({
  title,
  cell: (row) => (row[key] === undefined
    ? h("span", { class: "quiet" }, row.used > 0 ? "–" : "no work")
    : h("div", { class: "bar" },
      h("progress", { class: key, value: row[key].toFixed(3), "aria-hidden": "true" }),
      h("span", {}, `${Math.round(100 * row[key])}%`))),
});

/** @type {(row: Row) => string} */
function classSetting(row) {
  if (row.kind === "context") return "chosen for each caller";
  return row.share ? `share ${row.share}` : `goal ${span(row.goal_ms)}, now ${span(row.mean_response_ms)}`;
}

/** @type {Column[]} */
const shareColumns = [
  textColumn("Request class", "name"),
  { title: "Application", cell: (row) => row.application || "any" },
  { title: "Setting", cell: classSetting },
  barColumn("Configured share", "wanted"),
  barColumn("Share of thread time that it gets", "got"),
];

/** @type {Column[]} */
const managerColumns = [
  { title: "Work manager", cell: (row) => managerLink(row.name, row) },
  { title: "Application", cell: (row) => row.application || "the server" },
  numberColumn("Version", "version"),
  {
    title: "State",
    cell: (row) => [(row.stuck === 0 || row.state !== "running") && state(row.state), row.stuck > 0 && state("stuck")],
  },
  numberColumn("Running", "executing"),
  numberColumn("Waiting", "pending"),
  numberColumn("Deferred", "deferred"),
  numberColumn("Oldest waiting", "oldest_wait_ms"),
  numberColumn("Done a second", "rate"),
  numberColumn("Mean wait", "mean_wait_ms"),
  numberColumn("Completed", "completed"),
  numberColumn("Rejected", "rejected"),
  numberColumn("Expired", "expired"),
  numberColumn("Abandoned", "abandoned"),
];

/** @type {(status: Row) => Row[]} */
function managerRows(status) {
  const latest = samples[samples.length - 1];
  const recent = new Map((latest ? latest.managers : []).map((row) => [identityOf(row), row]));
  return status.work_managers.map((/** @type {Row} */ row) => {
    const gains = recent.get(identityOf(row));
    return gains ? { ...row, rate: gains.gain.completed / latest.seconds, mean_wait_ms: meanWait([gains]) } : row;
  });
}

/** @type {Column[]} */
const keyColumns = [
  { title: "Key", cell: (row) => row.key || "(no key)" },
  textColumn("Work manager", "name"),
  textColumn("Application", "application"),
  numberColumn("Running", "executing"),
  numberColumn("Waiting", "pending"),
  numberColumn("Deferred", "deferred"),
  numberColumn("Rejected", "rejected"),
  numberColumn("Thread time", "thread_ms"),
];

/** The heaviest keys of the work managers that have share-by. The versions of an application count theirs together.
 * @type {(status: Row) => Row[]} */
function keyRows(status) {
  /** @type {Row[]} */
  const managers = status.work_managers.filter((/** @type {Row} */ row) => row.heaviest_keys.length > 0);
  return [...new Map(managers.map((row) => [shareKey(row), row])).values()].flatMap(
    ({ name, application, heaviest_keys: keys }) =>
      keys.map((/** @type {Row} */ key) => ({ ...key, name, application })));
}

/** @type {() => Page} */
export function overviewPage() {
  const charts = makeCharts();
  const tables = h("div", { class: "stack" });
  return {
    content: [h("div", { class: "charts" }, charts.map((chart) => chart.content)), tables],
    update(status) {
      for (const chart of charts) chart.update(status);
      const keys = keyRows(status);
      patch(tables, [
        card("Shares", table(shareRows(), shareColumns, "No request class is in use.")),
        card("Work managers", table(managerRows(status), managerColumns, "No application is running.")),
        keys.length > 0 && card("Heaviest keys", table(keys, keyColumns, "")),
      ]);
    },
    leave: () => charts.forEach((chart) => chart.leave()),
  };
}
