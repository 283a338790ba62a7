// Calls to the server, and the session that they carry. The session is kept in sessionStorage, so other tabs and
// other ports do not see it.

const key = "reeve-session";

/** A call that only reads is given up after this long, so that the page asks again. */
const readTimeoutMilliseconds = 15000;

/** No reply came. The server may still have carried out the call. */
export class NoAnswer extends Error {
  constructor() {
    super("the server does not answer");
  }
}

/** @type {() => Session | null} */
export const session = () => JSON.parse(sessionStorage.getItem(key) || "null");

export function mayChange() {
  const current = session();
  return current !== null && current.may_change;
}

/** @type {(route: string, request: Row, authorization: string, signal?: AbortSignal) => Promise<Row>} */
async function post(route, request, authorization, signal = undefined) {
  const response = await fetch(`api${route}`, {
    method: "POST",
    credentials: "omit",
    headers: { Authorization: authorization, "Content-Type": "application/json" },
    body: JSON.stringify(request),
    signal,
  }).catch(() => Promise.reject(new NoAnswer()));
  const reply = await response.json().catch(() =>
    (response.ok ? Promise.reject(new NoAnswer()) : { error: `the server answered with status ${response.status}` }));
  // Only a refusal of the current session's own token ends that session.
  const current = session();
  if (response.status === 401 && current && authorization === `Bearer ${current.token}`) {
    sessionStorage.removeItem(key);
    dispatchEvent(new CustomEvent("signedout", { detail: reply.error }));
  }
  if (reply.error) throw new Error((reply.report || "") + reply.error);
  return reply;
}

/** Resolves with the reply, or rejects with the server's error message.
 * @type {(route: string, request?: Row, signal?: AbortSignal) => Promise<Row>} */
export const call = (route, request = {}, signal = undefined) =>
  post(route, request, `Bearer ${(session() || { token: "" }).token}`, signal);

/** Like call(), with a time-out, for a route that changes nothing.
 * @type {(route: string, request?: Row) => Promise<Row>} */
export function read(route, request = {}) {
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), readTimeoutMilliseconds);
  return call(route, request, timeout.signal).finally(() => clearTimeout(timer));
}

/** If this fails, the session that the tab already has is kept.
 * @type {(authorization: string) => Promise<void>} */
export async function signIn(authorization) {
  sessionStorage.setItem(key, JSON.stringify(await post("/sign-in", {}, authorization)));
}

/** If the server cannot be told, this rejects and the session is kept, since its token is still valid. */
export async function signOut() {
  await read("/sign-out");
  sessionStorage.removeItem(key);
}

/** Asks what the user may do now. Resolves with true if that has changed. */
export async function refreshRights() {
  const before = session();
  const { may_change } = await read("/session");
  const current = session();
  if (!before || !current || current.token !== before.token || current.may_change === may_change) return false;
  sessionStorage.setItem(key, JSON.stringify({ ...current, may_change }));
  return true;
}

/** @type {(bytes: Uint8Array) => string} */
export const base64 = (bytes) => btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));

/** Sends a file in pieces, and resolves with the id that a deployment takes. If `signal` is aborted, it removes what
 * was sent and rejects.
 * @type {(file: File, signal: AbortSignal, onProgress: (fraction: number) => void) => Promise<string>} */
export async function upload(file, signal, onProgress) {
  const pieceSize = 512 * 1024;
  const { upload: id } = await call("/applications/upload", { file: file.name, data: "" });
  for (let sent = 0; sent < file.size && !signal.aborted; sent += pieceSize) {
    onProgress(sent / file.size);
    const piece = new Uint8Array(await file.slice(sent, sent + pieceSize).arrayBuffer());
    await call("/applications/upload", { upload: id, data: base64(piece) });
  }
  if (!signal.aborted) return id;
  await call("/applications/upload", { upload: id, discard: true });
  throw new Error("the upload was cancelled");
}

/** The server's messages are written for the command line. Each pair gives the console's way to do the same.
 * @type {[string, string][]} */
const consoleAdvice = [
  ["use 'reeve redeploy', or another --name", "use its Redeploy button, or give another name"],
  ["--plan replaces it, and --no-plan drops it", "a plan cannot be changed from the console"],
  ["'reeve threads --stacks' shows where it is; --start-timeout allows it longer", "see the Threads page"],
  ["give it a --name", "give it a name"],
];

/** @type {(text: string) => string} */
export const withConsoleAdvice = (text) =>
  consoleAdvice.reduce((result, [forCommandLine, forConsole]) => result.replace(forCommandLine, forConsole), text);

/** @type {(error: unknown) => string} */
export const reasonOf = (error) => withConsoleAdvice(error instanceof Error ? error.message : String(error));
