// The run page. In a queue, each next run is swapped into the same document and started afresh.
import { drawAhead, fetchAhead } from "./ahead.js";
import { listenForKeys } from "./keys.js";
import { Review } from "./review.js";
import { Transcript, bringIntoView } from "./transcript.js";

const page = { transcript: null, review: null, turning: false };
let resumeAt = null; // the cursor's step, while the same run is drawn again

function start() {
  const source = document.getElementById("steps");
  const data = source && JSON.parse(source.dataset.run);
  const form = document.getElementById("review");
  page.transcript = data && new Transcript(document.getElementById("workbench"), data);
  page.review = form && new Review(form, page.transcript, data);
  const linked = /^#step-(\d+)$/.exec(location.hash);
  const step = linked ? Number(linked[1]) : (resumeAt ?? data?.start);
  if (step) page.transcript?.goTo(step, { open: !resumeAt && (data.opens || Boolean(linked)) });
  resumeAt = null;

  const difference = document.getElementById("first-difference");
  if (difference) bringIntoView(difference, "center");
  difference?.focus({ preventScroll: true });
}

// Turning the page

const turnsPage = (event) => event.detail.requestConfig?.elt.matches("[data-turns-page]");

let early = null; // the next run, drawn before the server has confirmed it

function arrive() {
  if (!resumeAt) scrollTo(0, 0);
  document.getElementById("toast").hidden = true;
  start();
}

function finishTurn() {
  early = null;
  page.turning = false;
  fetchAhead();
}

document.addEventListener("htmx:beforeSend", (event) => {
  if (!turnsPage(event)) return;
  page.turning = true; // a key pressed now might mark the wrong run
  const left = { ...page };
  // Once the request is on its way, so that the server and the browser work at the same time.
  event.detail.xhr.addEventListener("loadstart", () => queueMicrotask(() => {
    const drawn = drawAhead(event.detail);
    early = drawn && { ...drawn, left };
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
    finishTurn();
  });
}
document.addEventListener("htmx:afterSettle", ({ target }) => {
  if (target.id === "causes") fetchAhead(); // or the next run would lack the new cause
  if (target.id === "content") arrive();
  else if (early && target.matches(".queue-bar")) early.keep();
  else return;
  finishTurn();
});

// Drawing the same run again

function redraw() {
  resumeAt = page.transcript?.number;
  htmx.ajax("GET", location.href, { target: "#content", select: "#content", swap: "outerHTML settle:0ms" });
}

document.addEventListener("runchange", ({ target: notice }) => {
  if (page.turning) return;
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
  const whole = event.target.closest("[data-whole-messages]");
  if (whole) {
    const wanted = whole.ariaPressed === "true" ? "short" : "whole";
    const path = document.documentElement.dataset.root;
    document.cookie = `misstep_messages=${wanted}; path=${path}; max-age=31536000; samesite=lax`;
    redraw();
  }
}, true);

listenForKeys(page);
// After htmx has started, which loads an opened step.
document.addEventListener("DOMContentLoaded", () => {
  start();
  fetchAhead();
});
