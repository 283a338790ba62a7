// The workers, with the stacks of those that are stuck, and why the pool has its size.
import { read, reasonOf } from "./api.js";
import { button, card, h, notify, patch, table } from "./dom.js";
import { numberColumn, span, stateColumn, textColumn } from "./format.js";

const threadColumns = [
  textColumn("Thread", "name"),
  stateColumn,
  textColumn("Application", "application"),
  textColumn("Work manager", "work_manager"),
  numberColumn("For", "age_ms"),
  textColumn("Request", "request"),
  textColumn("Waits for", "waits_for"),
];

const decisionColumns = [
  textColumn("Decision", "reason"),
  numberColumn("Times", "times"),
  numberColumn("Threads afterwards", "threads"),
  numberColumn("Ago", "ago_ms"),
];

/** Identifies one run of one task.
 * @type {(thread: Row) => string} */
const taskKey = (thread) => `${thread.id}/${thread.task}`;

/**
 * The stacks that have been read, by taskKey(). Reading a stack sends the thread a signal, which can interrupt a
 * system call, so each is read once and again only on request. They are kept when the operator leaves the page.
 * @type {Map<string, {frames: string[], age_ms: number}>}
 */
const stacks = new Map();

/** @type {(threads: Row[]) => Promise<void>} */
async function readStacks(threads) {
  if (threads.length === 0) return;
  const reply = await read("/threads", { stacks_of: threads.map((thread) => thread.id) });
  for (const thread of reply.threads.filter((/** @type {Row} */ each) => each.stack)) {
    stacks.set(taskKey(thread), { frames: thread.stack, age_ms: thread.age_ms });
  }
}

/** @type {(text: string, thread: Row) => HTMLElement} */
const stackButton = (text, thread) => button(text, () => readStacks([thread]).then(
  () => dispatchEvent(new Event("changed")), (error) => notify(reasonOf(error))), thread.name);

/** @type {(thread: Row) => Content} */
function stackCard(thread) {
  const stack = stacks.get(taskKey(thread));
  return stack !== undefined && card(`${thread.name} is ${thread.state}`, [
    h("p", {}, `${thread.request}, of ${thread.application} under ${thread.work_manager}, for ${span(thread.age_ms)}`),
    h("p", { class: "quiet" }, `The stack was read when it had run for ${span(stack.age_ms)}.`),
    h("pre", {}, stack.frames.join("\n")),
  ], stackButton("Read again", thread));
}

/** @type {() => Page} */
export function threadsPage() {
  const content = h("div", { class: "stack" });
  const columns = [...threadColumns, { title: "", cell: (/** @type {Row} */ row) => stackButton("Stack", row) }];
  return {
    content,
    async update(status) {
      /** @type {Row[]} */
      const threads = (await read("/threads", { stacks_of: [] })).threads;
      const working = threads.filter((thread) => thread.state !== "idle").sort((a, b) => b.age_ms - a.age_ms);
      const running = new Set(working.map(taskKey));
      for (const key of stacks.keys()) if (!running.has(key)) stacks.delete(key);
      await readStacks(working.filter((thread) => thread.state === "stuck" && !stacks.has(taskKey(thread))));
      patch(content, [
        h("div", { class: "stack" }, working.map(stackCard)),
        card(`Threads: ${working.length} working, ${threads.length - working.length} idle`,
          table(working, columns, "None has work.")),
        card("How the pool got its size",
          table([...status.pool.decisions].reverse(), decisionColumns, "It has not changed.")),
      ]);
    },
  };
}
