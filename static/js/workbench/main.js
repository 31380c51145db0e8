// The run page. In a queue, each next run is swapped into the same document and started afresh.
import { drawAhead, fetchAhead } from "./ahead.js";
import { listenToIssueDialog } from "./issues.js";
import { listenForKeys } from "./keys.js";
import { Review } from "./review.js";
import { Transcript, bringIntoView } from "./transcript.js";

// `isAhead` is true while the next run is on screen but the last save is not confirmed yet.
const page = { transcript: null, review: null, isAhead: false };
const keys = listenForKeys(page);
listenToIssueDialog(page);
const MESSAGE_MS = 10_000;
let redrawn = null; // while the same run is reloaded: its cursor, its review and its messages

function start() {
  const source = document.getElementById("steps");
  const data = source && JSON.parse(source.dataset.run);
  const form = document.getElementById("review");
  page.transcript = data && new Transcript(document.getElementById("workbench"), data);
  page.review = form && new Review(form, page.transcript, data);
  if (redrawn?.review?.isChanged) page.review?.keepEdits(redrawn.review);
  const linked = /^#step-(\d+)$/.exec(location.hash);
  const step = linked ? Number(linked[1]) : (redrawn?.step ?? data?.start);
  if (step) page.transcript?.goTo(step, { open: !redrawn && (data.opens || Boolean(linked)) });
  for (const message of messages()) setTimeout(() => (message.hidden = true), MESSAGE_MS);
  document.getElementById("content").prepend(...(redrawn?.messages ?? []));
  redrawn = null;

  const difference = document.getElementById("first-difference");
  if (difference) bringIntoView(difference, "center");
  difference?.focus({ preventScroll: true });
}

const messages = () => [...document.querySelectorAll("#content > .notice[role]")];

// Going on to the next page after a save, a skip or an undo

const turnsPage = (event) => event.detail.requestConfig?.elt.matches("[data-turns-page]");

let early = null; // the next run, drawn before the server has confirmed it

function arrive() {
  if (!redrawn) {
    scrollTo(0, 0);
    document.getElementById("toast").hidden = true;
  }
  start();
}

function finishTurn() {
  early = null;
  page.isAhead = false;
  fetchAhead();
  keys.saveEnded();
}

document.addEventListener("htmx:beforeSend", (event) => {
  if (!turnsPage(event)) return;
  keys.saveStarted();
  redrawn = null; // this request's answer is another page
  const left = { ...page };
  // Draw once the request is on its way, so that the server and the browser work at the same time.
  event.detail.xhr.addEventListener("loadstart", () => queueMicrotask(() => {
    const drawn = drawAhead(event.detail);
    early = drawn && { ...drawn, left };
    page.isAhead = Boolean(early);
    if (early) arrive();
  }));
});
for (const failure of ["htmx:responseError", "htmx:sendError", "htmx:timeout"]) {
  document.addEventListener(failure, (event) => {
    if (!turnsPage(event)) return;
    if (early) {
      early.takeBack();
      Object.assign(page, early.left);
      page.transcript.cursor?.focus({ preventScroll: true });
    }
    const { status, responseText } = event.detail.xhr;
    if (status === 409) page.review.showConflict(JSON.parse(responseText));
    keys.discard();
    finishTurn();
  });
}
document.addEventListener("htmx:afterSettle", ({ target }) => {
  if (target.id === "causes") fetchAhead(); // or the next run would lack the new cause
  if (target.id === "content") {
    arrive();
    if (early) keys.discard("The queue gave you a different run than the one that was shown.");
  } else if (early && target.matches(".queue-bar")) early.keep();
  else return;
  finishTurn();
});

// Reloading the same run after it has changed

function redraw() {
  redrawn = { step: page.transcript?.number, review: page.review, messages: messages() };
  htmx.ajax("GET", location.href, { target: "#content", select: "#content", swap: "outerHTML settle:0ms" });
}

document.addEventListener("runchange", ({ target: notice }) => {
  if (keys.isSaving || keys.hasKeys) return;
  const isInUse = ".step details[open], .span-row [open], dialog[open], textarea:focus, input:focus";
  if (document.querySelector(isInUse)) notice.hidden = false;
  else redraw();
});

// Buttons of the head and the toolbar

async function copyFrom(button) {
  const response = await fetch(button.dataset.copyFrom, { headers: { Accept: "application/json" } });
  if (!response.ok) {
    const toast = document.getElementById("toast");
    return Object.assign(toast, { textContent: "The run could not be fetched.", hidden: false });
  }
  button.dataset.copy = await response.text(); // never parsed, so that no number loses a digit
  button.click(); // shell.js copies from there
  button.dataset.copy = "";
}

document.addEventListener("click", (event) => {
  const copy = event.target.closest("[data-copy-from]");
  if (copy && !copy.dataset.copy) {
    event.stopPropagation();
    copyFrom(copy);
  }
  const draft = event.target.closest("[data-draft-check]");
  if (draft) {
    const { trace } = draft.closest(".workbench").dataset;
    const step = page.transcript?.number ?? "";
    const back = `${location.pathname}${location.search}${step ? `#step-${step}` : ""}`;
    draft.search = new URLSearchParams({ run: trace, step, back });
  }
  const whole = event.target.closest("[data-whole-messages]");
  if (whole) {
    const wanted = whole.ariaPressed === "true" ? "short" : "whole";
    const path = document.documentElement.dataset.root;
    document.cookie = `misstep_messages=${wanted}; path=${path}; max-age=31536000; samesite=lax`;
    redraw();
  }
}, true);

// Wait for htmx to start, since it loads the step that is opened.
document.addEventListener("DOMContentLoaded", () => {
  start();
  fetchAhead();
});
