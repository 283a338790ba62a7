// Calls to the server, and the session that they carry. The session belongs to this tab and this port alone.

const key = "reeve-session";

/** @type {() => {token: string, user: string, may_change: boolean} | null} */
export const session = () => JSON.parse(sessionStorage.getItem(key) || "null");

export function mayChange() {
  const current = session();
  return current !== null && current.may_change;
}

/** @type {(route: string, request: Row, authorization: string) => Promise<Row>} */
async function post(route, request, authorization) {
  const response = await fetch(`api${route}`, {
    method: "POST",
    credentials: "omit",
    headers: { Authorization: authorization, "Content-Type": "application/json" },
    body: JSON.stringify(request),
  }).catch(() => Promise.reject(new Error("the server does not answer")));
  const reply = await response.json().catch(() => ({ error: `the server answered with status ${response.status}` }));
  if (response.status === 401 && session()) {
    sessionStorage.removeItem(key);
    dispatchEvent(new CustomEvent("signedout", { detail: reply.error }));
  }
  if (reply.error) throw new Error((reply.report || "") + reply.error);
  return reply;
}

/** Rejects with the server's words.
 * @type {(route: string, request?: Row) => Promise<Row>} */
export const call = (route, request = {}) => post(route, request, `Bearer ${(session() || { token: "" }).token}`);

/** @type {(authorization: string) => Promise<void>} */
export async function signIn(authorization) {
  sessionStorage.removeItem(key);
  sessionStorage.setItem(key, JSON.stringify(await post("/sign-in", {}, authorization)));
}

export async function signOut() {
  await call("/sign-out").catch(() => null);
  sessionStorage.removeItem(key);
}

/** @type {(bytes: Uint8Array) => string} */
export const base64 = (bytes) => btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));

/** Returns the id that a deployment takes.
 * @type {(file: File, onProgress: (fraction: number) => void) => Promise<string>} */
export async function upload(file, onProgress) {
  const pieceSize = 512 * 1024;
  const { upload: id } = await call("/applications/upload", { file: file.name, data: "" });
  for (let sent = 0; sent < file.size; sent += pieceSize) {
    onProgress(sent / file.size);
    const piece = new Uint8Array(await file.slice(sent, sent + pieceSize).arrayBuffer());
    await call("/applications/upload", { upload: id, data: base64(piece) });
  }
  return id;
}

/** @type {(error: unknown) => string} */
export const reasonOf = (error) => (error instanceof Error ? error.message : String(error));
