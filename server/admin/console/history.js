// How much the server's counters grew in each of the last two minutes' seconds. It is recorded on every page.

const keptSeconds = 120;

/** @type {Sample[]} */
export const samples = [];

/** @type {Row | null} */
let previous = null;

/** @type {(row: Row) => string} */
export const identityOf = (row) =>
  JSON.stringify([row.application, row.version, row.kind, row.scope, row.module, row.name]);

/** Adds `gain` to each row of `after`. Rows with the same identity are paired in their order.
 * @type {(before: Row[], after: Row[], keys: string[]) => Row[]} */
function withGains(before, after, keys) {
  /** @type {Map<string, Row[]>} */
  const earlier = new Map();
  for (const row of before) earlier.set(identityOf(row), [...(earlier.get(identityOf(row)) || []), row]);
  return after.map((row) => {
    const old = (earlier.get(identityOf(row)) || []).shift();
    const gain = Object.fromEntries(keys.map((key) => [key, row[key] - (old ? old[key] : 0)]));
    return { ...row, gain: gain.completed < 0 ? Object.fromEntries(keys.map((key) => [key, 0])) : gain };
  });
}

/** The request classes, each with `running_ms`: the time so far of its work managers' running requests.
 * @type {(status: Row) => Row[]} */
function classesOf(status) {
  /** @type {Row[]} */
  const classes = status.request_classes.map((/** @type {Row} */ row) => ({ ...row, running_ms: 0 }));
  for (const manager of status.work_managers.filter((/** @type {Row} */ row) => row.running_ms > 0)) {
    const named = classes.filter((row) => row.name === manager.request_class);
    const found = named.find((row) => row.application === manager.application) || named.find((row) => !row.application);
    if (found) found.running_ms += manager.running_ms;
  }
  return classes;
}

/** @type {(status: Row) => void} */
export function record(status) {
  const time = status.server.uptime_ms / 1000;
  if (previous && previous.server.pid !== status.server.pid) previous = null;
  const seconds = previous ? time - previous.server.uptime_ms / 1000 : Infinity;
  if (seconds < 0.25) return;
  if (previous && seconds < keptSeconds) {
    const ofClasses = ["completed", "thread_ms", "running_ms"];
    const ofManagers = [...ofClasses, "executing", "rejected", "expired", "abandoned", "wait_ms"];
    samples.push({
      time,
      seconds,
      pool: status.pool,
      managers: withGains(previous.work_managers, status.work_managers, ofManagers),
      classes: withGains(classesOf(previous), classesOf(status), ofClasses),
    });
    while (samples[0].time < time - keptSeconds) samples.shift();
  } else {
    samples.length = 0;
  }
  previous = status;
}

/** @type {(rows: Row[], ...keys: string[]) => number} */
export const gained = (rows, ...keys) =>
  rows.reduce((sum, row) => keys.reduce((part, key) => part + row.gain[key], sum), 0);

/** The mean wait of the requests that got a thread, in milliseconds.
 * @type {(rows: Row[]) => number} */
export const meanWait = (rows) => gained(rows, "wait_ms") / Math.max(1, gained(rows, "completed", "executing"));
