// Shows the page that the address names, and keeps it current.

import { activityPage } from "./activity.js";
import { arcPage } from "./arc.js";
import { clusterPage } from "./cluster.js";
import { attempt, changes } from "./dialog.js";
import { h, show } from "./dom.js";
import { Failure } from "./http.js";
import { overviewPage } from "./overview.js";
import { button, callout, explanation, heading, muted } from "./parts.js";
import { grant, signIn, signOut } from "./session.js";

/** @import {Page} from "./types.js" */

const restingPause = 2000;
const busyPause = 400;

const [bar, notice, main] = ["#bar", "#notice", "main"].map((selector) => /** @type {HTMLElement} */ (document.querySelector(selector)));

/** Counts refreshes, so that a slow one cannot overwrite a later one. */
let turn = 0;
/** @type {string | undefined} The address, without its query, whose content is on the screen. */
let shown;
let linkRefusal = "";

/** @param {string} path @param {string} query */
async function load(path, query) {
  const [, kind, group, name] = path.split("/").map(decodeURIComponent);
  if (kind === "aks" && name) return clusterPage(group, name);
  if (kind === "arc" && name) return arcPage(group, name);
  if (kind === "activity") return activityPage(new URLSearchParams(query));
  return overviewPage();
}

/** @param {Failure} failure @returns {Page} */
function failurePage({ status, problem, rule }) {
  if (status === 401) {
    const reason = linkRefusal || problem.message;
    return {
      title: "Sign in",
      content: [h("div", { class: "card welcome", "data-key": "sign-in" }, h("h1", {}, "Sign in"), reason && callout(reason),
        h("p", {}, "This command opens the console through a link that works once:"), h("pre", {}, "aksle console"),
        h("p", { class: "muted" }, "You get the roles of the principal that runs it."))],
    };
  }
  const title = { 403: "Not allowed", 404: "Not found" }[status] ?? "This page cannot be shown";
  return { title, content: [heading(title, null), callout(explanation(problem, rule)), h("a", { class: "more", href: "#/" }, "All clusters")] };
}

/** @param {string} path @param {string | undefined} principal */
function showBar(path, principal) {
  const inActivity = path === "#/activity";
  /** @param {string} label @param {string} href @param {boolean} current */
  const link = (label, href, current) => h("a", { href, "aria-current": current && "page" }, label);
  show(bar, h("span", { class: "brand" }, h("img", { src: "icon.svg", alt: "" }), "Aksle"), principal && [
    h("nav", { "aria-label": "Pages" }, link("Clusters", "#/", !inActivity), link("Activity", "#/activity", inActivity)),
    muted(`Signed in as ${principal}`),
    button("Sign out", () => attempt(signOut).then(refresh), { kind: "quiet" }),
  ]);
}

async function refresh() {
  const mine = ++turn;
  const started = performance.now();
  const [path, query] = location.hash.split("?");
  /** @type {string | undefined} */
  let principal;
  const outcome = await grant()
    .then((granted) => {
      principal = granted.principal;
      return load(path, query);
    })
    .catch(Failure.from);
  if (mine !== turn) return;

  const passing = outcome instanceof Failure && (outcome.status === 0 || outcome.status === 429 || outcome.status >= 500);
  if (passing && shown === path) {
    show(notice, `${outcome.message} What you see may be out of date.`);
  } else {
    const { title, content } = outcome instanceof Failure ? failurePage(outcome) : outcome;
    show(notice);
    showBar(path, outcome instanceof Failure && outcome.status === 401 ? undefined : principal);
    show(main, h("div", { "data-key": path }, ...content));
    document.title = `${title} · Aksle`;
    if (shown !== undefined && shown !== path) {
      main.focus({ preventScroll: true });
      scrollTo(0, 0);
    }
    shown = path;
  }
  // However many clusters there are, the page leaves the server alone for most of the time.
  const pause = Math.max(!passing && main.querySelector(".busy") ? busyPause : restingPause, 2 * (performance.now() - started));
  setTimeout(() => mine === turn && !document.hidden && refresh(), pause);
}

async function navigate() {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  linkRefusal = "";
  if (code) {
    history.replaceState(null, "", "#/");
    await signIn(code).catch((error) => (linkRefusal = Failure.from(error).message));
  }
  await refresh();
}

addEventListener("hashchange", navigate);
addEventListener("visibilitychange", refresh);
changes.addEventListener("change", refresh);
navigate();
