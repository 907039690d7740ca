/** @import {Problem} from "./types.js" */

/** A refusal by the server or, with status 0, its silence. */
export class Failure extends Error {
  /** @param {number} status @param {Problem} problem @param {string} [rule] */
  constructor(status, problem, rule) {
    super(problem.message);
    this.status = status;
    this.problem = problem;
    this.rule = rule;
  }

  /** @param {unknown} error */
  static from(error) {
    if (error instanceof Failure) return error;
    return new Failure(400, { code: "", message: error instanceof Error ? error.message : String(error) });
  }
}

/** @typedef {{body?: object, headers?: Record<string, string>}} Options */

/**
 * Sends a request with a bearer secret, and returns the answer's document.
 * @param {string} method @param {string} url @param {string} secret @param {Options} options
 * @returns {Promise<any>}
 */
export async function exchange(method, url, secret, { body, headers } = {}) {
  const response = await fetch(url, {
    method,
    headers: { Authorization: `Bearer ${secret}`, "Content-Type": "application/json", ...headers },
    body: body && JSON.stringify(body),
    credentials: "omit",
  }).catch(() => {
    // A restarted server has a new certificate, which a browser that lacks the CA accepts only on a reload.
    throw new Failure(0, { code: "", message: "The server does not answer. If it has restarted, reload the page." });
  });
  if (response.ok) return JSON.parse((await response.text()) || "{}");
  const answer = await response.json().catch(() => ({})); // a proxy may answer in its own way
  const problem = answer.error ?? { code: "", message: `The server answered with status ${response.status}.` };
  throw new Failure(response.status, problem, response.headers.get("Aksle-Rule") ?? undefined);
}
