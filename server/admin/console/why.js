// The answer of `reeve why`, kept up to date.
import { call, reasonOf } from "./api.js";
import { card, h, patch, table } from "./dom.js";
import { numberColumn, textColumn } from "./format.js";

const holderColumns = [
  textColumn("Held by", "application"),
  textColumn("Work manager", "work_manager"),
  numberColumn("Count", "count"),
];

/** @type {(answer: Row) => HTMLElement} */
const answerCard = (answer) => card(answer.subject, [
  answer.reason.split("\n").map((/** @type {string} */ line) =>
    h("p", { class: answer.limit === "none" ? "good" : "warn" }, line)),
  answer.holders.length > 0 && table(answer.holders, holderColumns, ""),
  answer.remedy !== "" && h("p", {}, `To lift it: ${answer.remedy}`),
]);

/** @type {(target: string) => Page} */
export function whyPage(target) {
  const subjects = "A URL path, application, work manager, pool, queue or data source";
  const input = h("input",
    { name: "target", value: target, required: true, placeholder: subjects, "aria-label": subjects });
  /** @type {(event: Event) => void} */
  const onsubmit = (event) => {
    event.preventDefault();
    location.hash = `why/${encodeURIComponent(input.value.trim())}`;
  };
  const form = h("form", { class: "inline", onsubmit }, input, h("button", { class: "primary" }, "Ask"));
  const answers = h("div", { class: "stack" });
  return {
    content: [card("Why does it wait?", form), answers],
    async update() {
      if (target === "") return;
      patch(answers, await call("/why", { target }).then(
        (reply) => reply.answers.map(answerCard),
        (error) => h("p", { class: "bad" }, reasonOf(error))));
    },
  };
}
