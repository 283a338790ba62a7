// The dialogs that deploy, start, stop, roll back and undeploy an application.
//
// Each call names the version that the operator saw when the dialog opened. The server refuses it if another version
// is current by then, so a colleague's change or a repeated call is never reversed by accident.
import { call, reasonOf, upload, withConsoleAdvice } from "./api.js";
import { openDialog } from "./dialog.js";
import { button, field, h, notify } from "./dom.js";

/** Such as "version 2 (shop.war)".
 * @type {(version: Row) => string} */
export const versionName = ({ version, file }) => (file ? `version ${version} (${file})` : `version ${version}`);

/** @type {(application: Row) => Row[]} */
export const drainingVersions = (application) =>
  application.versions.filter((/** @type {Row} */ each) => each.state === "draining");

/** @type {(reply: Row) => Outcome} */
function outcomeOf({ name, state, version, versions, report }) {
  const subject = typeof version === "number" ? `${name} ${versionName(versions[0])}` : name;
  return { notice: `${subject} is ${state}.`, warnings: report && withConsoleAdvice(report) };
}

const forceConsequence = "Force refuses its queued work and tells its running requests that they are cancelled.";

/** @type {(name: string) => Promise<Row>} */
const force = (name) => call("/applications/stop", { name, force: true });

/** Shows what the change is waiting for. Force is offered only where the application is to stop anyway.
 * @type {(name: string, mayForce: boolean) => (status: Row) => Content} */
const drainProgress = (name, mayForce) => (status) => {
  const application = status.applications.find((/** @type {Row} */ each) => each.name === name);
  const draining = application ? drainingVersions(application) : [];
  const forceNow = () => force(name).catch((error) => notify(reasonOf(error), "until closed"));
  return draining.length > 0 && [
    draining.map(({ version, held_by }) => [
      h("p", {}, `Version ${version} is draining. It waits for:`),
      h("ul", {}, (held_by.length > 0 ? held_by : ["its queued work"]).map((/** @type {string} */ holder) =>
        h("li", {}, holder))),
    ]),
    mayForce && [h("p", {}, forceConsequence), h("p", {}, button("Force", forceNow))],
  ];
};

/** `existing` is the application to redeploy, or null to deploy a new one.
 * @type {(existing: Row | null) => void} */
export function openDeployDialog(existing) {
  const accept = ".so,.war,.ear,.jar,.zip,.tar,.gz,.tgz";
  const chooser = h("input", { type: "file", name: "file", required: true, accept });
  const name = h("input", { name: "name", placeholder: "the file's name", autocomplete: "off" });
  const start = h("input", { type: "checkbox", checked: true });
  const strict = h("input", { type: "checkbox", name: "strict" });
  openDialog(existing ? `Redeploy ${existing.name}` : "Deploy an application", {
    content: [
      existing && h("p", {}, `The file replaces ${versionName(existing.versions[0])}.`),
      field("Archive or library", chooser),
      !existing && [field("Name", name), field("Start it", start)],
      field("Refuse it if it has warnings", strict),
    ],
    verb: existing ? "Redeploy" : "Deploy",
    async act(attempt) {
      const file = /** @type {FileList} */ (chooser.files)[0];
      const id = await upload(file, attempt.cancelled,
        (part) => attempt.report(`Uploading: ${Math.round(100 * part)}%`));
      attempt.report("Deploying…");
      const route = existing ? "/applications/redeploy" : "/applications/deploy";
      const target = existing ? { name: existing.name, expect_version: existing.version }
        : { name: name.value.trim() || undefined, no_start: !start.checked };
      return outcomeOf(await attempt.send(() => call(route, { upload: id, strict: strict.checked, ...target })));
    },
    progress: existing ? drainProgress(existing.name, false) : undefined,
  });
}

/** The routes that take an application out of service, and the state in which each leaves it. The reply itself may say
 * "stopping", if a Force is still under way.
 * @type {Record<string, string>} */
const endStates = { stop: "stopped", undeploy: "undeployed" };

/** @type {(verb: string, route: string, application: Row, consequence: string) => HTMLElement} */
const verbButton = (verb, route, { name, version }, consequence) => button(verb, () => openDialog(`${verb} ${name}`, {
  content: h("p", {}, consequence),
  verb,
  act: (attempt) => attempt.send(() => call(`/applications/${route}`, { name, expect_version: version }))
    .then((reply) => outcomeOf({ ...reply, state: endStates[route] || reply.state })),
  progress: drainProgress(name, route in endStates),
}), name);

/** @type {(name: string) => HTMLElement} */
const forceButton = (name) => button("Force", () => openDialog(`Force ${name} to stop`, {
  content: h("p", {}, forceConsequence),
  verb: "Force",
  act: (attempt) => attempt.send(() => force(name)).then(outcomeOf),
}), name);

/** @type {(application: Row) => Content} */
export function actionButtons(application) {
  const { name, state, owner, version, versions, activity } = application;
  const isInService = ["running", "admin", "restarting"].includes(state);
  const mayForce = !isInService && drainingVersions(application).length > 0 && (version !== null || activity !== "");
  if (version === null) return mayForce && forceButton(name);

  const current = versionName(versions[0]);
  const previous = versions.find((/** @type {Row} */ each) => each.state === "previous");
  return [
    mayForce && forceButton(name),
    isInService
      ? verbButton("Stop", "stop", application, "Work that has been accepted may finish. New requests get a 503.")
      : verbButton("Start", "start", application, `This loads ${current}, which then takes requests.`),
    owner !== "config" && [
      button("Redeploy", () => openDeployDialog(application), name),
      previous !== undefined &&
        verbButton("Roll back", "rollback", application, `This replaces ${current} with ${versionName(previous)}.`),
      verbButton("Undeploy", "undeploy", application,
        "It stops, and its stored versions and sessions are removed for good."),
    ],
  ];
}
