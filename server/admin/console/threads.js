// The workers, with the stacks of those that are stuck, and why the pool has its size.
import { call } from "./api.js";
import { card, h, patch, table } from "./dom.js";
import { numberColumn, span, stateColumn, textColumn } from "./format.js";

const threadColumns = [
  textColumn("Thread", "name"),
  stateColumn,
  textColumn("Application", "application"),
  textColumn("Work manager", "work_manager"),
  numberColumn("For", "age_ms"),
  textColumn("Request", "request"),
];

const decisionColumns = [
  textColumn("Decision", "reason"),
  numberColumn("Times", "times"),
  numberColumn("Threads afterwards", "threads"),
  numberColumn("Ago", "ago_ms"),
];

/** @type {(thread: Row) => HTMLElement} */
const stackCard = (thread) => card(`${thread.name} is stuck`, [
  h("p", {}, `${thread.request}, of ${thread.application} under ${thread.work_manager}, for ${span(thread.age_ms)}`),
  h("pre", {}, thread.stack.join("\n")),
]);

/** @type {() => Page} */
export function threadsPage() {
  const content = h("div", { class: "stack" });
  return {
    content,
    async update(status) {
      /** @type {Row[]} */
      const threads = (await call("/threads")).threads;
      const working = threads.filter((thread) => thread.state !== "idle").sort((a, b) => b.age_ms - a.age_ms);
      patch(content, [
        threads.filter((thread) => thread.stack).map(stackCard),
        card(`Threads: ${working.length} working, ${threads.length - working.length} idle`,
          table(working, threadColumns, "None has work.")),
        card("How the pool got its size",
          table([...status.pool.decisions].reverse(), decisionColumns, "It has not changed.")),
      ]);
    },
  };
}
