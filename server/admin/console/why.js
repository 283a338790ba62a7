// The answer of `reeve why`, kept up to date.
import { mayChange, NoAnswer, read, reasonOf } from "./api.js";
import { button, card, h, patch, table } from "./dom.js";
import { editNamed } from "./editor.js";
import { bytes, figure, textColumn, whyLink } from "./format.js";
import { pauseButton } from "./resources.js";

/** @type {(unit: string) => Column[]} */
const holderColumns = (unit) => [
  { title: "Held by", cell: (row) => row.application || "the server" },
  textColumn("Work manager", "work_manager"),
  { title: "Amount", numeric: true, cell: (row) => (unit === "bytes" ? bytes : figure)(row.count) },
];

/** The button or link that leads to an answer's remedy.
 * @type {(action: Row) => Content} */
function remedyControl({ verb, kind, name }) {
  switch (verb) {
  case "edit": return mayChange() && button(`Edit ${name}`, () => editNamed(kind, name));
  case "resume": return mayChange() && pauseButton(name, true);
  case "start": return h("a", { href: "#applications" }, "Open Applications");
  case "threads": return h("a", { href: "#threads" }, "Open Threads");
  case "why": return whyLink(`Ask about ${name}`, name);
  default: return null;
  }
}

/** @type {(answer: Row) => HTMLElement} */
const answerCard = (answer) => card(answer.subject, [
  answer.reason.split("\n").map((/** @type {string} */ line) =>
    h("p", { class: answer.limit === "none" ? "good" : "warn" }, line)),
  answer.holders.length > 0 && table(answer.holders, holderColumns(answer.unit), ""),
  answer.remedy !== "" && h("p", {}, `To lift it: ${answer.remedy}`),
  answer.action !== null && h("p", {}, remedyControl(answer.action)),
]);

/** @type {(target: string) => Page} */
export function whyPage(target) {
  const subjects = "A URL path, route, application, work manager, pool, queue, data source, bean, timer or resource";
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
      patch(answers, await read("/why", { target }).then(
        (reply) => reply.answers.map(answerCard),
        (error) => (error instanceof NoAnswer ? Promise.reject(error) : h("p", { class: "bad" }, reasonOf(error)))));
    },
  };
}
