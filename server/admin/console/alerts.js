// Lists what is wrong with the server, above every page.
import { h } from "./dom.js";
import { managerLink, whyLink } from "./format.js";

const mostShown = 6;

/** @type {Record<string, string>} */
const serverTroubles = {
  starting: "The server is starting its applications.",
  failed: "Stuck threads have tripped the server's failure trigger.",
  admin: "Stuck threads have put the server in the admin state, so it serves no application.",
  "shutting-down": "The server is shutting down.",
};

/** @type {(section: Row[], describe: (row: Row) => Content) => Content[]} */
const from = (section, describe) => section.map(describe).filter(Boolean);

/** @type {(row: Row) => Content} */
function applicationAlert({ name, state, reason }) {
  const isSick = ["failed", "restarting", "admin"].includes(state) || (state === "stopped" && reason !== "");
  const words = state === "admin" ? "is in admin mode" : `is ${state}`;
  return isSick && whyLink(`${name} ${words}${reason ? `: ${reason}` : "."}`, name);
}

/** @type {(row: Row) => Content} */
function managerAlert(row) {
  const subject = `${row.name} of ${row.application || "the server"}`;
  if (row.state === "shut-down") return managerLink(`${subject} refuses work: its shutdown trigger has tripped.`, row);
  return row.stuck > 0 && managerLink(`${subject} has ${row.stuck} stuck thread${row.stuck > 1 ? "s" : ""}.`, row);
}

/** @type {(row: Row) => Content} */
function resourceAlert({ name, accounts }) {
  const owners = new Set(accounts.filter((/** @type {Row} */ each) => each.exhausted && each.used > 0)
    .map((/** @type {Row} */ each) => each.application || "the server"));
  return owners.size > 0 && whyLink(`${name} is used up for ${[...owners].join(", ")}.`, name);
}

/** @type {(status: Row) => Content} */
export function alerts(status) {
  const { server, cluster } = status;
  /** @type {Content[]} */
  const all = [
    serverTroubles[server.state] || null,
    cluster !== null && !cluster.connected && `The cluster's broker is not connected: ${cluster.reason}`,
    ...from(status.applications, applicationAlert),
    ...from(status.work_managers, managerAlert),
    ...from(status.data_sources, ({ name, state, reason }) =>
      state !== "running" && whyLink(`Data source ${name} is ${state}: ${reason}`, name)),
    ...from(status.queues, ({ name, trouble }) => trouble !== "" && whyLink(`${name} is in trouble: ${trouble}`, name)),
    ...from(status.shared_resources, resourceAlert),
  ].filter(Boolean);
  const shown = all.length > mostShown ? [...all.slice(0, mostShown), `And ${all.length - mostShown} more.`] : all;
  return shown.map((each) => h("li", {}, each));
}
