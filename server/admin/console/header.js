// The top of the window: the server's name and state, who is signed in, and a warning when the page is out of date.
import { NoAnswer, reasonOf, session, signOut } from "./api.js";
import { alerts } from "./alerts.js";
import { button, byId, h, notify, patch } from "./dom.js";
import { span, state } from "./format.js";

/** The page counts as out of date when it has not been refreshed for this long. */
const staleMilliseconds = 3000;

/** The `server` section of the last status.
 * @type {Row | null} */
let server = null;
let refreshedAt = 0;
/** When the page last began to ask. A hidden tab asks nothing, and that is not the server's fault. */
let askingSince = 0;
/** Why the last refresh failed, or null if it did not.
 * @type {unknown} */
let failure = null;

const signOutOrSayWhy = () => signOut().then(
  () => dispatchEvent(new CustomEvent("signedout", { detail: "" })),
  (error) => session() && notify(`You are still signed in. Signing out failed: ${reasonOf(error)}.`, "until closed"));

/** @type {(current: Session) => string} */
function troubleText({ user }) {
  const age = span(Math.round((Date.now() - refreshedAt) / 1000) * 1000);
  const start = refreshedAt > 0 ? `What you see is out of date by ${age}:` : "Nothing can be shown:";
  if (failure === null) return `${start} the server is not replying. It may be frozen or overloaded.`;
  if (!(failure instanceof NoAnswer)) return `${start} ${reasonOf(failure)}.`;
  const remedy = user === "" ? "A restart ends this link. Run 'reeve console' again, and open the new link."
    : "This page keeps trying. 'reeve status' on its machine says whether it runs.";
  return `${start} the server does not answer. It has stopped, crashed or restarted, or the network is down. ${remedy}`;
}

function draw() {
  const current = session();
  const isStale = failure !== null || Date.now() - Math.max(refreshedAt, askingSince) > staleMilliseconds;
  patch(byId("trouble"), current !== null && isStale && troubleText(current));
  patch(byId("identity"), current !== null && [
    server && [h("span", {}, server.name), state(isStale ? "unknown" : server.state)],
    !current.may_change && h("span", { class: "quiet" }, "Read only: changes need an administrator"),
    button(current.user ? `Sign out ${current.user}` : "Sign out", signOutOrSayWhy),
  ]);
}

/** Starts the time within which the next refresh must succeed. */
export function expectRefresh() {
  askingSince = Date.now();
}

/** @type {(status: Row) => void} */
export function showRefreshed(status) {
  [server, refreshedAt, failure] = [status.server, Date.now(), null];
  document.title = `${status.server.name} · Reeve`;
  patch(byId("alerts"), alerts(status));
  draw();
}

/** @type {(error: unknown) => void} */
export function showFailure(error) {
  failure = error;
  draw();
}

export function clearHeader() {
  [server, refreshedAt, failure] = [null, 0, null];
  for (const id of ["pages", "identity", "trouble", "alerts"]) patch(byId(id), null);
}

// A frozen server neither answers nor refuses, so only a timer can notice it.
setInterval(() => !document.hidden && askingSince > 0 && draw(), 500);
