// The applications, the verbs on them, and where their components run.
import { call, mayChange, upload } from "./api.js";
import { openDialog } from "./dialog.js";
import { button, card, field, h, patch, replace, table } from "./dom.js";
import { numberColumn, stateColumn, whyColumn } from "./format.js";
import { routeDiagram } from "./routes.js";

/** Warnings keep the dialog open until they have been read.
 * @type {(reply: Row) => import("./dialog.js").Step | string} */
function outcome(reply) {
  const text = `${reply.name} is ${reply.state}.`;
  if (!reply.report) return text;
  const content = [h("p", {}, text), h("pre", { class: "warn" }, reply.report)];
  return { content, verb: "Close", act: async () => text };
}

/** `existing` is the application to redeploy, or null.
 * @type {(existing: string | null) => void} */
function deploy(existing) {
  const accept = ".so,.war,.ear,.jar,.zip,.tar,.gz,.tgz";
  const chooser = h("input", { type: "file", name: "file", required: true, accept });
  const name = h("input", { name: "name", placeholder: "that of the file", autocomplete: "off" });
  const start = h("input", { type: "checkbox", checked: true });
  const progress = h("p", { class: "quiet", role: "status" });
  openDialog(existing ? `Redeploy ${existing}` : "Deploy an application", {
    content: [
      field("Archive or library", chooser),
      !existing && [field("Name", name), field("Start it", start)],
      progress,
    ],
    verb: existing ? "Redeploy" : "Deploy",
    async act() {
      try {
        const file = /** @type {FileList} */ (chooser.files)[0];
        const id = await upload(file, (fraction) => replace(progress, `Uploading: ${Math.round(100 * fraction)}%`));
        replace(progress, "Deploying…");
        const request = { upload: id, name: existing || name.value.trim() || undefined, no_start: !start.checked };
        return outcome(await call(existing ? "/applications/redeploy" : "/applications/deploy", request));
      } finally {
        replace(progress, null);
      }
    },
  });
}

/** @type {(verb: string, route: string, name: string, consequence: string) => HTMLElement} */
const verbButton = (verb, route, name, consequence) => button(verb, () => openDialog(`${verb} ${name}`, {
  content: h("p", {}, consequence),
  verb,
  act: () => call(`/applications/${route}`, { name }).then(outcome),
}), name);

/** @type {(row: Row) => Content} */
function verbs({ name, state, owner, version, versions }) {
  const previous = versions.find((/** @type {Row} */ each) => each.state === "previous");
  return mayChange() && version !== null && h("div", { class: "actions" },
    state === "running" || state === "admin"
      ? verbButton("Stop", "stop", name, "Work that has been accepted may finish. New requests get a 503.")
      : verbButton("Start", "start", name, `Version ${version} is loaded and takes requests.`),
    owner !== "config" && [
      button("Redeploy", () => deploy(name), name),
      previous !== undefined &&
        verbButton("Roll back", "rollback", name, `Version ${previous.version} takes the place of version ${version}.`),
      verbButton("Undeploy", "undeploy", name, "It stops, and its stored versions and sessions are removed for good."),
    ]);
}

/** @type {(row: Row) => string} */
const detail = (row) => row.reason || row.versions.slice(1).map((/** @type {Row} */ each) =>
  [`version ${each.version} is ${each.state}`, ...(each.held_by || [])].join(": ")).join("; ") ||
  (row.owner === "config" ? "deployed by config.xml" : "–");

/** @type {Column[]} */
const columns = [
  whyColumn,
  stateColumn,
  numberColumn("Version", "version"),
  { title: "Context roots", cell: (row) => row.context_roots.join(", ") || "–" },
  { title: "Detail", cell: detail },
  { title: "", cell: verbs },
];

/** @type {() => Page} */
export function applicationsPage() {
  const content = h("div", { class: "stack" });
  return {
    content,
    async update(status) {
      const { components } = await call("/routing");
      patch(content, [
        card("Applications", table(status.applications, columns, "No application is deployed."),
          mayChange() && button("Deploy", () => deploy(null))),
        card("Where each component runs", routeDiagram(components)),
      ]);
    },
  };
}
