// Signs in, shows the page that the address names, and refreshes it while the tab is visible.
import { base64, mayChange, read, reasonOf, refreshRights, session, signIn } from "./api.js";
import { applicationsPage } from "./applications.js";
import { closeDialogs } from "./dialog.js";
import { byId, field, h, notify, patch, replace } from "./dom.js";
import { clearHeader, expectRefresh, showFailure, showRefreshed } from "./header.js";
import { record } from "./history.js";
import { overviewPage } from "./overview.js";
import { resourcesPage } from "./resources.js";
import { threadsPage } from "./threads.js";
import { timersPage } from "./timers.js";
import { tuningPage } from "./tuning.js";
import { whyPage } from "./why.js";

const refreshMilliseconds = 1000;

/** @type {{name: string, title: string, make: (argument: string) => Page}[]} */
const pages = [
  { name: "overview", title: "Overview", make: overviewPage },
  { name: "work-managers", title: "Work managers", make: tuningPage },
  { name: "applications", title: "Applications", make: applicationsPage },
  { name: "threads", title: "Threads", make: threadsPage },
  { name: "resources", title: "Resources", make: resourcesPage },
  { name: "why", title: "Why", make: whyPage },
  { name: "timers", title: "Timers", make: timersPage },
];

/** @type {Page | null} */
let current = null;
let timer = 0;
let latestRefresh = 0;

/** @type {(page: Page | null, content: Content) => void} */
function present(page, content) {
  if (current && current.leave) current.leave();
  current = page;
  replace(byId("page"), content);
}

async function refresh() {
  const page = current;
  const number = ++latestRefresh;
  if (!page || document.hidden) return;
  try {
    const [status, rightsChanged] = await Promise.all([read("/status"), refreshRights()]);
    if (rightsChanged) notify(`Your groups have changed: you may ${mayChange() ? "now" : "no longer"} make changes.`);
    if (number !== latestRefresh || page !== current) return;
    record(status);
    await page.update(status);
    if (page !== current) return;
    showRefreshed(status);
    dispatchEvent(new CustomEvent("status", { detail: status }));
  } catch (error) {
    if (current && number === latestRefresh) showFailure(error);
  }
  if (number !== latestRefresh) return;
  clearTimeout(timer);
  timer = setTimeout(refresh, refreshMilliseconds);
}

/** @type {(reason: string) => void} */
function showSignIn(reason) {
  const user = h("input", { name: "user", required: true, autocomplete: "username" });
  const password = h("input", { name: "password", type: "password", required: true, autocomplete: "current-password" });
  const failure = h("p", { class: "bad", role: "alert" }, reason);
  /** @type {(event: Event) => void} */
  const onsubmit = (event) => {
    event.preventDefault();
    const credentials = base64(new TextEncoder().encode(`${user.value}:${password.value}`));
    signIn(`Basic ${credentials}`).then(navigate, (error) => replace(failure, reasonOf(error)));
  };
  clearHeader();
  closeDialogs();
  present(null, h("form", { class: "card sign-in", onsubmit },
    h("h2", {}, "Sign in"), field("User", user), field("Password", password), failure,
    h("button", { class: "primary" }, "Sign in"),
    h("p", { class: "quiet" }, "Or run 'reeve console' on the server, and open its link.")));
  user.focus();
}

/** Signs in with the ticket of a link from `reeve console`. If that fails, a session that the tab has is kept.
 * @type {(ticket: string) => Promise<void>} */
function redeem(ticket) {
  history.replaceState(null, "", location.pathname);
  expectRefresh();
  return signIn(`Ticket ${ticket}`).then(navigate, (error) => {
    if (!session()) return showSignIn(reasonOf(error));
    notify(`You are still signed in as before, because ${reasonOf(error)}.`);
    return navigate();
  });
}

/** An address that was typed by hand may have a "%" that starts no escape.
 * @type {(text: string) => string} */
function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch (malformed) {
    return text;
  }
}

/** @type {() => Promise<void>} */
async function navigate() {
  const ticket = /^#ticket=(\w+)$/.exec(location.hash);
  if (ticket) return redeem(ticket[1]);
  if (!session()) return showSignIn("");
  if (!current) expectRefresh();
  const [name, ...argument] = location.hash.slice(1).split("/");
  const chosen = pages.find((each) => each.name === name) || pages[0];
  patch(byId("pages"), pages.map((each, index) => h("a",
    { href: `#${each.name}`, "aria-current": each === chosen && "page", title: `Key ${index + 1}` }, each.title)));
  const page = chosen.make(decoded(argument.join("/")));
  present(page, page.content);
  byId("page").focus({ preventScroll: true });
  return refresh();
}

addEventListener("hashchange", () => {
  closeDialogs();
  navigate();
});
// A chart keeps the colours that it was made with, so the page is built again when they change.
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => current && navigate());
addEventListener("changed", refresh);
addEventListener("signedout", (event) => showSignIn(/** @type {CustomEvent} */ (event).detail));
document.addEventListener("visibilitychange", () => {
  expectRefresh();
  refresh();
});
addEventListener("keydown", (event) => {
  const page = pages[Number(event.key) - 1];
  const isTyping = document.querySelector("dialog, input:focus");
  if (page && current && !isTyping && !event.ctrlKey && !event.altKey && !event.metaKey) location.hash = page.name;
});
navigate();
