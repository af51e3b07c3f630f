// Calls to the server. The bearer lives in this tab's session storage, and leaves only as a header.

const BEARER = "echo-warehouse.bearer";

/** A refusal in the server's words. Status 0 means that no answer came. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const hasBearer = () => sessionStorage.getItem(BEARER) !== null;
export const forgetBearer = () => sessionStorage.removeItem(BEARER);

/** @param {string} bearer */
export function keepBearer(bearer) {
  // A header holds bytes, and the server compares them as UTF-8.
  sessionStorage.setItem(BEARER, String.fromCharCode(...new TextEncoder().encode(bearer)));
}

let clockError = 0;

/** The server's time, so that a wrong clock here can't make stale data look fresh. */
export const now = () => Date.now() + clockError;

/** @param {Response} response */
function setClock(response) {
  const error = Date.parse(response.headers.get("Date") ?? "") - Date.now();
  if (Math.abs(error - clockError) > 3000) clockError = error;
}

/**
 * @param {"GET" | "POST" | "PATCH" | "DELETE"} method
 * @param {string} route Under /api/warehouse.
 * @param {Record<string, any>} [fields]
 * @returns {Promise<any>}
 */
export async function call(method, route, fields = {}) {
  const inBody = method === "POST" || method === "PATCH";
  const url = new URL(`/api/warehouse/${route}`, location.href);
  if (!inBody) url.search = new URLSearchParams(fields).toString();
  const response = await fetch(url, {
    method,
    headers: {
      Authorization: `Bearer ${sessionStorage.getItem(BEARER)}`,
      "Content-Type": "application/json",
    },
    body: inBody ? JSON.stringify(fields) : null,
    // A read that hangs must not leave old figures standing as if they were live.
    signal: method === "GET" ? AbortSignal.timeout(30_000) : null,
  }).catch(() => {
    throw new Refusal(0, "The server can't be reached.");
  });
  setClock(response);
  const answer = await response.json().catch(() => null);
  if (response.ok && answer !== null) return answer;
  throw new Refusal(
    response.status,
    answer?.error ?? `The answer, HTTP ${response.status}, is not Echo Warehouse's.`,
  );
}
