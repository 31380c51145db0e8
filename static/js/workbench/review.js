// The review being written. One state object is drawn into the form and onto the steps.
import { keepDraft, loadDraft } from "./drafts.js";

const anchorsOf = (line) => line?.dataset.anchors.split(" ") ?? [""];
const markOf = (line) => ({ anchor: anchorsOf(line)[0], step: Number(line.dataset.step) });
const isAt = (mark, line) => Boolean(mark) && anchorsOf(line).includes(mark.anchor);

/** A finding has one name for each anchor of its step. The first is the one that is posted. */
const namesOf = (button) =>
  anchorsOf(button.closest(".step")).map((anchor) => `${button.dataset.overrule}:${anchor}`);

const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/** Applies the edits that led from `base` to `mine` to a newer review. Two notes are both kept. */
function merge(base, mine, newer) {
  const merged = structuredClone(newer);
  for (const name of Object.keys(base)) if (!same(mine[name], base[name])) merged[name] = mine[name];
  if (newer.note !== base.note && !merged.note.includes(newer.note)) {
    merged.note = `${newer.note}\n\n${merged.note}`.trim();
  }
  return merged;
}

export class Review {
  constructor(form, transcript, { draftKey, version, saved }) {
    Object.assign(this, { form, transcript, draftKey, version, saved, root: transcript.root });
    this.originField = form.querySelector("#origin-step");
    this.state = loadDraft(draftKey, version) ?? structuredClone(saved);
    this.listen();
    this.draw();
  }

  // What a reviewer can do

  markOrigin(line = this.transcript.step) {
    if (!line) return;
    const unmarks = this.state.pinned && isAt(this.state.origin, line);
    this.change({ origin: unmarks ? null : markOf(line), pinned: !unmarks });
  }

  markNoStep() {
    this.change({ origin: null, pinned: Boolean(this.state.origin) || !this.state.pinned });
  }

  markContributing(line = this.transcript.step) {
    if (!line) return;
    const others = this.state.contributing.filter((mark) => !isAt(mark, line));
    const isNew = others.length === this.state.contributing.length;
    this.change({ contributing: isNew ? [...others, markOf(line)] : others });
  }

  /** The findings of the step under the cursor or, if it has none, those about the whole run. */
  get findingButtons() {
    const ofStep = this.transcript.step?.querySelectorAll("[data-overrule]");
    return ofStep?.length ? ofStep : this.root.querySelectorAll(".run-end [data-overrule]");
  }

  overrule(buttons = this.findingButtons) {
    const names = [...buttons].map(namesOf);
    const others = this.state.overruled.filter((name) => !names.flat().includes(name));
    const isNew = others.length === this.state.overruled.length;
    this.change({ overruled: isNew ? [...others, ...names.map(([first]) => first)] : others });
  }

  /** The suggestion under the cursor, else the first. */
  get suggestion() {
    const all = [...this.form.querySelectorAll("[data-suggestion]")];
    return all.find((each) => Number(each.dataset.suggestion) === this.transcript.number) ?? all[0];
  }

  accept(button = this.suggestion) {
    if (!button) return;
    const { suggestion, anchor, cause, grade, reason } = button.dataset;
    const step = Number(suggestion);
    if (grade === "success") return this.change({ outcome: grade, origin: null, cause: "" });
    this.change({
      origin: step ? { anchor, step } : null,
      pinned: true,
      cause: cause || this.state.cause,
      outcome: grade || this.state.outcome,
      // The judge may name no step and no cause, and a review of a failure must say something.
      note: this.state.note || (step || cause ? "" : reason),
    });
    if (step) this.transcript.goTo(step);
  }

  /** Marks the step under the cursor too, unless an origin was marked on purpose. */
  pickCause(cause) {
    const line = this.transcript.step;
    this.leaveGroup();
    const keepsOrigin = this.state.pinned || !line || !this.originField.validity.valid;
    this.change(keepsOrigin ? { cause } : { cause, origin: markOf(line) });
  }

  repeatCause() {
    const cause = document.querySelector("[data-last-cause]").dataset.lastCause;
    if (cause) this.pickCause(cause);
  }

  /** The first digit picks a group, and the second a cause in it. */
  pressDigit(digit) {
    const group = this.form.querySelector(".cause-group.armed");
    if (group) {
      const radio = group.querySelectorAll("input")[digit - 1];
      return radio ? this.pickCause(radio.value) : this.leaveGroup();
    }
    const armed = this.form.querySelectorAll(".cause-group")[digit - 1];
    armed?.classList.add("armed");
    armed?.scrollIntoView({ block: "nearest" });
  }

  leaveGroup() {
    this.form.querySelector(".armed")?.classList.remove("armed");
  }

  save() {
    this.form.requestSubmit();
  }

  // When the saved review changes while this one is being written

  /** Takes over the unsaved edits of the form that this one replaces. */
  keepEdits(older) {
    this.change(merge(older.saved, older.state, this.saved));
  }

  showConflict({ message, version, saved }) {
    const merged = merge(this.saved, this.state, saved);
    Object.assign(this, { version, saved });
    this.change(merged);
    Object.assign(this.form.querySelector("#review-changed"), { textContent: message, hidden: false });
    Object.assign(document.getElementById("toast"), { textContent: "Not saved yet.", hidden: true });
  }

  // Events and drawing

  listen() {
    const on = (type, selector, handle) =>
      this.root.addEventListener(type, (event) => {
        const element = event.target.closest(selector);
        if (element) handle(element, event);
      });
    on("click", "[data-mark=origin]", (button) => this.markOrigin(button.closest(".step")));
    on("click", "[data-mark=contributing]", (button) => this.markContributing(button.closest(".step")));
    on("click", "[data-overrule]", (button) => this.overrule([button]));
    on("click", "[data-suggestion]", (button) => this.accept(button));
    on("click", "#no-step", () => this.markNoStep());
    on("click", "#discard", () => this.change(structuredClone(this.saved)));
    on("click", "[data-outcome]", ({ dataset: { outcome } }) =>
      this.change({ outcome: outcome === this.state.outcome ? "" : outcome }));
    on("click", "#causes input", (radio) =>
      radio === this.causeButton ? this.change({ cause: "" }) : this.pickCause(radio.value));
    on("input", "#note", ({ value }) => this.change({ note: value }));
    on("input", "#origin-step", () => this.typeOrigin());
    on("submit", "#withdraw", () => keepDraft(this.draftKey, this.version, null));
    on("htmx:responseError", "#new-cause", (dialog, event) => {
      if (event.detail.xhr.status !== 400) return;
      event.stopPropagation(); // the toast would lie behind the dialog
      const textContent = event.detail.xhr.responseText;
      Object.assign(dialog.querySelector("[role=alert]"), { textContent, hidden: false });
    });
    on("cursormove", "#workbench", () => this.drawSuggestions());
    on("htmx:afterSettle", "#steps", () => this.drawSteps());
    on("htmx:afterSettle", "#causes", ({ dataset }) => {
      const dialog = this.root.querySelector("#new-cause");
      dialog.close();
      dialog.querySelector("form").reset();
      dialog.querySelector("[role=alert]").hidden = true;
      this.pickCause(dataset.added);
      this.transcript.cursor?.focus({ preventScroll: true });
    });
  }

  /** The field stays invalid, which blocks saving, until its number is a step in the page. */
  async typeOrigin() {
    const field = this.originField;
    const { value: typed, validity } = field;
    this.change({ origin: null, pinned: false });
    if (!validity.valid) {
      field.setCustomValidity(`This run's steps are numbered 1 to ${this.transcript.stepCount}.`);
      this.form.querySelector("#origin-error").textContent = field.validationMessage;
    } else if (typed) {
      field.setCustomValidity("That step is still loading.");
      const line = await this.transcript.goTo(Number(typed), { focus: false });
      if (line && field.value === typed) this.change({ origin: markOf(line), pinned: true });
    }
  }

  change(changes) {
    if ("origin" in changes) {
      this.originField.setCustomValidity("");
      this.form.querySelector("#origin-error").textContent = "";
    }
    Object.assign(this.state, changes);
    keepDraft(this.draftKey, this.version, this.isChanged ? this.state : null);
    this.draw();
  }

  get isChanged() {
    return !same(this.state, this.saved);
  }

  /** The radio button of the review's cause, or of the cause that it was merged into. */
  get causeButton() {
    const merged = new Map(Object.entries(JSON.parse(this.form.querySelector("#causes").dataset.merged)));
    const key = merged.get(this.state.cause) ?? this.state.cause;
    return this.form.querySelector(`#causes [value="${CSS.escape(key)}"]`);
  }

  draw() {
    const { origin, pinned, note, outcome } = this.state;
    const find = (selector) => this.form.querySelector(selector);
    const field = this.originField;
    const isBeingTyped = document.activeElement === field || field.validity.customError;
    if (!isBeingTyped) field.value = origin?.step ?? "";
    if (find("#note").value !== note) find("#note").value = note;
    find("#no-step").ariaPressed = pinned && !origin;
    find("#discard").hidden = !this.isChanged;
    find("#marks").textContent = this.describeMarks();
    const chosen = this.causeButton;
    for (const radio of this.form.querySelectorAll("#causes input")) radio.checked = radio === chosen;
    for (const chip of this.form.querySelectorAll("[data-outcome]")) {
      chip.ariaPressed = chip.dataset.outcome === outcome;
    }
    this.drawFields();
    this.drawSteps();
    this.drawSuggestions();
  }

  describeMarks() {
    const { origin, contributing, overruled } = this.state;
    const steps = contributing.map(({ step }) => step ?? "?").sort((a, b) => a - b);
    const findings = overruled.map((name) => name.split(":")[0].replaceAll("_", " "));
    const isWrongChoice = origin?.step && this.causeButton?.dataset.group === "action_selection";
    return [
      origin && !origin.step && "Your origin is not a step of this run any more.",
      isWrongChoice && `Step ${origin.step} will count as a wrong choice in Action selection.`,
      steps.length && `Contributing steps: ${steps.join(", ")}.`,
      findings.length && `Overruled: ${findings.join(", ")}.`,
    ].filter(Boolean).join(" ");
  }

  drawFields() {
    const { origin, cause, contributing, overruled, outcome } = this.state;
    const fields = [
      ["version", this.version ?? ""],
      ["origin_anchor", origin?.anchor ?? ""],
      ["outcome", outcome],
      ...(this.causeButton ? [] : [["cause", cause]]), // it may have been added in another tab
      ...contributing.map(({ anchor }) => ["contributing_anchors", anchor]),
      ...overruled.map((name) => ["overruled", name]),
    ];
    const input = ([name, value]) =>
      Object.assign(document.createElement("input"), { type: "hidden", name, value });
    this.form.querySelector("#review-fields").replaceChildren(...fields.map(input));
  }

  drawSteps() {
    const { origin, contributing, overruled } = this.state;
    for (const line of this.root.querySelectorAll(".step")) {
      const isOrigin = isAt(origin, line);
      line.classList.toggle("is-origin", isOrigin);
      line.querySelector("[data-mark=origin]").ariaPressed = isOrigin;
      line.querySelector("[data-mark=contributing]").ariaPressed = contributing.some((mark) => isAt(mark, line));
    }
    for (const button of this.root.querySelectorAll("[data-overrule]")) {
      button.ariaPressed = namesOf(button).some((name) => overruled.includes(name));
    }
  }

  drawSuggestions() {
    const next = this.suggestion;
    for (const button of this.form.querySelectorAll("[data-suggestion]")) {
      button.classList.toggle("is-next", button === next);
    }
  }
}
