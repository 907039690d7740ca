// The session's secret is in local storage, which only this origin reads. It buys ordinary tokens for the API.

import { exchange, Failure } from "./http.js";

/** @typedef {{token: string, principal: string, subscription: string}} Grant */

const storageKey = "aksle-session";
const renewAfter = 5 * 60 * 1000;

/** @type {{secret: string, at: number, grant: Grant} | undefined} */
let latest;

/** Trades a link's code for a session. @param {string} code */
export async function signIn(code) {
  const { session } = await exchange("POST", "session", encodeURIComponent(code));
  localStorage.setItem(storageKey, session);
}

export async function signOut() {
  const secret = localStorage.getItem(storageKey) ?? "";
  localStorage.removeItem(storageKey);
  await exchange("DELETE", "session", secret);
}

/** @returns {Promise<Grant>} */
export async function grant() {
  const secret = localStorage.getItem(storageKey);
  if (!secret) throw new Failure(401, { code: "", message: "" });
  if (latest?.secret !== secret || Date.now() - latest.at > renewAfter) {
    latest = { secret, at: Date.now(), grant: await exchange("POST", "token", secret) };
  }
  return latest.grant;
}
