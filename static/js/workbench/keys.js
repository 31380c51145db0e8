// The keys. Those that stand for a button or a link are in its `data-key`; the rest are here.
import { bringIntoView } from "./transcript.js";

function focus(id) {
  const field = document.getElementById(id);
  field?.focus();
  return field;
}

const READING = {
  j: (transcript) => transcript.move(1),
  k: (transcript) => transcript.move(-1),
  "]": (transcript) => transcript.jump(1),
  "[": (transcript) => transcript.jump(-1),
  g: (transcript) => transcript.goTo(1),
  G: (transcript) => transcript.goTo(transcript.stepCount),
  " ": (transcript) => transcript.toggle(),
  "/": () => focus("find").select(),
};

const REVIEWING = {
  a: (review) => review.accept(),
  ".": (review) => review.repeatCause(),
  o: (review) => review.markOrigin(),
  O: () => focus("origin-step")?.select(),
  x: (review) => review.markContributing(),
  d: (review) => review.overrule(),
  n: () => focus("note"),
  Enter: (review) => review.save(),
  Escape: (review) => review.leaveGroup(),
};

const REPEATS = new Set(["j", "k"]);
const TEXT_FIELD = "textarea, select, input:not([type=radio], [type=checkbox])";
const PRESSABLE = "a, button, summary";

export function listenForKeys(page) {
  document.addEventListener("keydown", (event) => {
    if (event.isComposing || isShortcut(event)) return;
    if (document.querySelector("dialog[open], :popover-open")) return;
    const act = event.target.matches(TEXT_FIELD) ? inField(event, page) : outsideFields(event, page);
    if (!act) return;
    event.preventDefault();
    if (!page.turning && (!event.repeat || REPEATS.has(event.key))) act();
  });
}

/** The browser's own keys. Some layouts need AltGr or Option for [ and ]. */
function isShortcut({ key, ctrlKey, altKey, metaKey }) {
  if (key === "Enter") return false;
  return metaKey || (altKey ? !"[]".includes(key) : ctrlKey);
}

function inField({ key, shiftKey, target }, { transcript, review }) {
  const awaitsCause = key === "Enter" && target.id === "origin-step" && !review.state.cause;
  if (key === "Escape" || awaitsCause) {
    return () => {
      if (target.id === "find") transcript.find("");
      target.blur();
      transcript?.cursor?.focus({ preventScroll: true });
    };
  }
  if (key !== "Enter" || shiftKey) return null;
  if (target.id === "find") return () => transcript.nextHit();
  return target.id === "note" ? () => review.save() : null;
}

function outsideFields({ key, target }, { transcript, review }) {
  const pressesTarget = target.matches(PRESSABLE) && target !== transcript?.cursor;
  if ((key === "Enter" || key === " ") && pressesTarget) return null;
  if (key === " " && target.matches("input")) return null;
  if (transcript && key in READING) return () => READING[key](transcript);
  if (review && key in REVIEWING) return () => REVIEWING[key](review);
  if (review && /^[1-9]$/.test(key)) return () => review.pressDigit(Number(key));
  const control = document.querySelector(`[data-key~="${CSS.escape(key)}"]`);
  if (!control) return null;
  return () => {
    control.click();
    if (control.matches(".briefing > summary")) showBriefing(control.parentElement, transcript);
  };
}

/** Goes up to the instructions, and on closing them, back to the cursor. */
function showBriefing(briefing, transcript) {
  if (briefing.open) bringIntoView(briefing, "start");
  else if (transcript.cursor) bringIntoView(transcript.cursor, "center");
}
