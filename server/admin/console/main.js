// Signs in, shows the page that the address names, and keeps it fresh while the tab can be seen.
import { base64, call, reasonOf, session, signIn, signOut } from "./api.js";
import { applicationsPage } from "./applications.js";
import { button, byId, field, h, patch, replace } from "./dom.js";
import { state } from "./format.js";
import { record } from "./history.js";
import { overviewPage } from "./overview.js";
import { resourcesPage } from "./resources.js";
import { threadsPage } from "./threads.js";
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

/** @type {(server: Row) => void} */
function showIdentity(server) {
  const { user } = session() || { user: "" };
  document.title = `${server.name} · Reeve`;
  patch(byId("identity"), [
    h("span", {}, server.name),
    state(server.state),
    button(user ? `Sign out ${user}` : "Sign out", () => signOut().then(() => showSignIn(""))),
  ]);
}

function refreshLater() {
  clearTimeout(timer);
  timer = setTimeout(refresh, refreshMilliseconds);
}

async function refresh() {
  const page = current;
  const turn = ++latestRefresh;
  if (!page || document.hidden) return;
  try {
    const status = await call("/status");
    if (turn !== latestRefresh || page !== current) return;
    record(status);
    showIdentity(status.server);
    await page.update(status);
    patch(byId("trouble"), null);
  } catch (error) {
    if (current) patch(byId("trouble"), `What you see is out of date: ${reasonOf(error)}.`);
  }
  if (turn === latestRefresh) refreshLater();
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
  for (const id of ["pages", "identity", "trouble"]) replace(byId(id), null);
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  present(null, h("form", { class: "card sign-in", onsubmit },
    h("h2", {}, "Sign in"), field("User", user), field("Password", password), failure,
    h("button", { class: "primary" }, "Sign in"),
    h("p", { class: "quiet" }, "Or run 'reeve console' on the server, and open its link.")));
  user.focus();
}

/** @type {() => Promise<void>} */
async function navigate() {
  const ticket = /^#ticket=(\w+)$/.exec(location.hash);
  if (ticket) {
    history.replaceState(null, "", location.pathname);
    return signIn(`Ticket ${ticket[1]}`).then(navigate, (error) => showSignIn(reasonOf(error)));
  }
  if (!session()) return showSignIn("");
  const [name, argument = ""] = location.hash.slice(1).split("/");
  const chosen = pages.find((each) => each.name === name) || pages[0];
  patch(byId("pages"), pages.map((each, index) => h("a",
    { href: `#${each.name}`, "aria-current": each === chosen && "page", title: `Key ${index + 1}` }, each.title)));
  const page = chosen.make(decodeURIComponent(argument));
  present(page, page.content);
  byId("page").focus({ preventScroll: true });
  return refresh();
}

addEventListener("hashchange", navigate);
// A chart is drawn in the colours that held when it was made.
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => current && navigate());
addEventListener("changed", refresh);
addEventListener("signedout", (event) => showSignIn(/** @type {CustomEvent} */ (event).detail));
document.addEventListener("visibilitychange", refresh);
addEventListener("keydown", (event) => {
  const page = pages[Number(event.key) - 1];
  const isTyping = document.querySelector("dialog, input:focus");
  if (page && current && !isTyping && !event.ctrlKey && !event.altKey && !event.metaKey) location.hash = page.name;
});
navigate();
