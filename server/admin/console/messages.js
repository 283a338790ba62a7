// The messages at the head of one queue, which an administrator can move or purge. They are read when the page opens,
// after a change and on request, so that a row never moves while it is being read.
import { call, mayChange, read, reasonOf } from "./api.js";
import { openDialog } from "./dialog.js";
import { button, card, field, h, patch, table } from "./dom.js";
import { bytes, figure, numberColumn, span, state } from "./format.js";

const mostCharactersShown = 2000;

/** @type {(text: string) => string} */
const shortened = (text) => (text.length > mostCharactersShown ? `${text.slice(0, mostCharactersShown)}…` : text);

/** @type {(count: number) => string} */
const messageCount = (count) => `${figure(count)} message${count === 1 ? "" : "s"}`;

/** @type {(text: Content) => HTMLElement} */
const note = (text) => h("div", { class: "quiet" }, text);

/** @type {Column[]} */
const messageColumns = [
  {
    title: "Message",
    cell: (row) => [h("div", {}, row.id), state(row.state),
      row.due_in_ms !== null && note(`due in ${span(row.due_in_ms)}`),
      row.expires_in_ms !== null && note(`expires in ${span(row.expires_in_ms)}`)],
  },
  numberColumn("Deliveries", "delivery_count"),
  { title: "Last failure", cell: (row) => h("div", { class: "long" }, row.last_failure || "–") },
  {
    title: "Properties",
    cell: (row) => Object.entries(row.properties)
      .map(([name, value]) => h("div", { class: "long" }, shortened(`${name} = ${value}`))),
  },
  {
    title: "Body",
    cell: (row) => [h("pre", { class: "long" }, shortened(row.body)),
      note([bytes(row.body_bytes), "body_base64" in row && ", not all of them text"])],
  },
];

/** @type {(verb: string, count: number, reply: Row) => Outcome} */
const outcomeOf = (verb, count, reply) => ({
  notice: `${verb} ${messageCount(count)} from ${reply.name}.`,
  warnings: reply.in_flight > 0 ? `Left ${messageCount(reply.in_flight)} that handlers have now.` : undefined,
});

/** @type {(queue: string) => Page} */
export function messagesPage(queue) {
  const content = h("div", { class: "stack" });
  /** @type {string[]} */
  let destinations = [];
  let isStale = true;

  const readAgain = () => {
    isStale = true;
    dispatchEvent(new Event("changed"));
  };

  /** A call that fails may have removed some messages, so they are read again in either case.
   * @type {(attempt: Attempt, route: string, request: Row) => Promise<Row>} */
  const change = (attempt, route, request) =>
    attempt.send(() => call(route, { name: queue, ...request }).finally(readAgain));

  /** @type {(what: string, selection: Row) => void} */
  function move(what, selection) {
    const to = h("select", { name: "to" },
      h("option", { value: "" }, "Back to where each failed"),
      destinations.map((name) => h("option", { value: name }, name)));
    openDialog(`Move ${what}`, {
      content: [field("To", to), h("p", { class: "quiet" }, "The count of deliveries starts again.")],
      verb: "Move",
      act: (attempt) => change(attempt, "/queues/move", to.value ? { ...selection, to: to.value } : selection)
        .then((reply) => outcomeOf("Moved", reply.moved, reply)),
    });
  }

  /** @type {(what: string, selection: Row) => void} */
  const purge = (what, selection) => openDialog(`Purge ${what}`, {
    content: h("p", {}, "What is purged cannot be brought back."),
    verb: "Purge",
    act: (attempt) => change(attempt, "/queues/purge", selection)
      .then((reply) => outcomeOf("Purged", reply.purged, reply)),
  });

  /** An id selects the first message that has it. Two subscriptions' dead letters of one message share theirs.
   * @type {(rows: Row[]) => Column} */
  const actions = (rows) => ({
    title: "",
    cell: (row) => {
      if (rows.find((each) => each.id === row.id) !== row) return note("An earlier message has this id.");
      return row.state !== "in-flight" && h("div", { class: "actions" },
        button("Move", () => move(`message ${row.id}`, { ids: [row.id] }), row.id),
        button("Purge", () => purge(`message ${row.id}`, { ids: [row.id] }), row.id));
    },
  });

  /** @type {(listing: Row) => Content} */
  const listingTable = (listing) => [
    table(listing.messages, [...messageColumns, actions(listing.messages)], "It has none."),
    listing.more && h("p", { class: "quiet" }, "There are more messages behind these."),
  ];

  const title = `Messages of ${queue}`;
  return {
    content,
    async update(status) {
      destinations = status.queues.filter((/** @type {Row} */ each) => each.configured && each.name !== queue)
        .map((/** @type {Row} */ each) => each.name);
      if (!mayChange()) {
        isStale = true;
        patch(content, card(title, h("p", { class: "quiet" }, "Only administrators can read messages.")));
      } else if (isStale) {
        isStale = false;
        const shown = await read("/queues/browse", { name: queue })
          .then(listingTable, (error) => h("p", { class: "bad", role: "alert" }, reasonOf(error)));
        patch(content, card(title, shown, [
          button("Read again", readAgain),
          button("Move all", () => move(`all messages of ${queue}`, { all: true })),
          button("Purge all", () => purge(`all messages of ${queue}`, { all: true })),
        ]));
      }
    },
  };
}
