// The applications with their versions and URLs, and where their components run.
import { mayChange, read } from "./api.js";
import { actionButtons, openDeployDialog, versionName } from "./application_actions.js";
import { routingDiagram } from "./diagram.js";
import { button, card, h, patch, table } from "./dom.js";
import { state, whyColumn } from "./format.js";

/** The server's address as a browser reaches it. If it listens on every address, that is the console's own host.
 * @type {(server: Row) => string} */
function originOf({ scheme, address, port }) {
  const named = address.includes(":") ? `[${address}]` : address;
  return `${scheme}://${["0.0.0.0", "::", ""].includes(address) ? location.hostname : named}:${port}`;
}

/** A pattern such as "*.do" or "/documents/{id}" stands for no one URL, so it is shown without a link.
 * @type {(origin: string, entry: Row) => HTMLElement} */
function urlLink(origin, { path, servlet }) {
  const prefix = path.replace(/\/\*$/, "/");
  if (/[*{]/.test(prefix)) return h("div", { title: servlet }, path);
  const href = origin + prefix.split("/").map(encodeURIComponent).join("/");
  return h("div", {}, h("a", { href, title: servlet, target: "_blank", rel: "noreferrer" }, path));
}

/** @type {(application: Row) => Content} */
function details({ reason, owner, crashes, version, versions }) {
  /** @type {string[]} */
  const others = versions.slice(version === null ? 0 : 1).map((/** @type {Row} */ each) =>
    `${versionName(each)} is ${each.state}${(each.held_by || []).length > 0 ? `: ${each.held_by.join("; ")}` : ""}`);
  const lines = [
    reason,
    crashes > 0 && `its process has crashed ${crashes === 1 ? "once" : `${crashes} times`}`,
    ...others,
    owner === "config" && "deployed by config.xml",
  ].filter(Boolean);
  return lines.length > 0 ? lines.map((line) => h("div", { class: "long" }, line)) : "–";
}

/** @type {(server: Row, urls: Row[]) => Column[]} */
const columns = (server, urls) => [
  whyColumn,
  { title: "State", cell: (row) => [state(row.state), !["", row.state].includes(row.activity) && state(row.activity)] },
  {
    title: "Version",
    cell: (row) => h("div", { class: "long" }, row.version === null ? "–" : `${row.version} (${row.versions[0].file})`),
  },
  {
    title: "URLs",
    cell(row) {
      const own = urls.filter((entry) => entry.application === row.name);
      if (own.length === 0) return row.context_roots.join(", ") || "–";
      return own.map((entry) => urlLink(originOf(server), entry));
    },
  },
  { title: "Detail", cell: details },
  { title: "", cell: (row) => mayChange() && h("div", { class: "actions" }, actionButtons(row)) },
];

/** @type {() => Page} */
export function applicationsPage() {
  const content = h("div", { class: "stack" });
  return {
    content,
    async update(status) {
      const routing = await read("/routing");
      patch(content, [
        card("Applications",
          table(status.applications, columns(status.server, routing.urls), "No application is deployed."),
          mayChange() && button("Deploy", () => openDeployDialog(null))),
        card("Where each component runs", routingDiagram(routing)),
      ]);
    },
  };
}
