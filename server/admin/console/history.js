// The last minutes of the server's counters, as differences. Kept whichever page is open.

const keptSeconds = 120;

/** @type {Sample[]} */
export const samples = [];

/** @type {Row | null} */
let previous = null;

/** @type {(row: Row) => string} */
export const identityOf = (row) =>
  JSON.stringify([row.application, row.version, row.kind, row.scope, row.module, row.name]);

/** Namesakes, as in two versions of an application, are paired in order.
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

/** @type {(status: Row) => void} */
export function record(status) {
  const time = status.server.uptime_ms / 1000;
  if (previous && previous.server.pid !== status.server.pid) previous = null;
  const seconds = previous ? time - previous.server.uptime_ms / 1000 : Infinity;
  if (seconds < 0.25) return;
  if (previous && seconds < keptSeconds) {
    const counters = ["completed", "executing", "rejected", "expired", "abandoned", "wait_ms", "thread_ms"];
    samples.push({
      time,
      seconds,
      pool: status.pool,
      managers: withGains(previous.work_managers, status.work_managers, counters),
      classes: withGains(previous.request_classes, status.request_classes, ["completed", "thread_ms"]),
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

/** Of the requests that got a thread, in milliseconds.
 * @type {(rows: Row[]) => number} */
export const meanWait = (rows) => gained(rows, "wait_ms") / Math.max(1, gained(rows, "completed", "executing"));
