// The review being written: one state, drawn into the form and onto the steps.
import { keepDraft, loadDraft } from "./drafts.js";

const anchorsOf = (line) => line?.dataset.anchors.split(" ") ?? [""];
const markOf = (line) => ({ anchor: anchorsOf(line)[0], step: Number(line.dataset.step) });
const isAt = (mark, line) => Boolean(mark) && anchorsOf(line).includes(mark.anchor);

/** The names that a finding goes by, the one to post first. Late spans add to them. */
const namesOf = (button) =>
  anchorsOf(button.closest(".step")).map((anchor) => `${button.dataset.overrule}:${anchor}`);

export class Review {
  constructor(form, transcript, { draftKey, version, saved }) {
    Object.assign(this, { form, transcript, draftKey, version, saved, root: transcript.root });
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

  overrule(buttons = this.transcript.step?.querySelectorAll("[data-overrule]") ?? []) {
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
    const { suggestion, anchor, cause } = button.dataset;
    const step = Number(suggestion);
    this.change({ origin: { anchor, step }, pinned: true, cause: cause || this.state.cause });
    this.transcript.goTo(step);
  }

  /** Marks the step under the cursor too, unless an origin was marked on purpose. */
  pickCause(cause) {
    const line = this.transcript.step;
    this.leaveGroup();
    this.change({ cause, origin: this.state.pinned || !line ? this.state.origin : markOf(line) });
  }

  repeatCause() {
    const cause = document.querySelector(".undo")?.dataset.cause;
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

  // Keeping the page in step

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
    on("click", "[name=cause]", ({ value }) =>
      value === this.state.cause ? this.change({ cause: "" }) : this.pickCause(value));
    on("input", "#note", ({ value }) => this.change({ note: value }));
    on("input", "#origin-step", (input) => this.typeOrigin(input));
    on("cursormove", "#workbench", () => this.drawSuggestions());
    on("htmx:afterSettle", "#steps", () => this.drawSteps());
    on("htmx:afterSettle", "#causes", ({ dataset }) => {
      const dialog = this.root.querySelector("#new-cause");
      dialog.close();
      dialog.querySelector("form").reset();
      this.pickCause(dataset.added);
      this.transcript.cursor?.focus({ preventScroll: true });
    });
  }

  async typeOrigin(input) {
    const typed = input.value;
    this.change({ origin: null, pinned: false });
    // Until the step is in the page its anchor is unknown, so the form cannot be sent.
    input.setCustomValidity(typed ? "That step is still loading." : "");
    const line = await this.transcript.goTo(Number(typed), { focus: false });
    if (input.value !== typed) return;
    input.setCustomValidity("");
    if (line) this.change({ origin: markOf(line), pinned: true });
  }

  change(changes) {
    Object.assign(this.state, changes);
    keepDraft(this.draftKey, this.version, this.isChanged ? this.state : null);
    this.draw();
  }

  get isChanged() {
    return JSON.stringify(this.state) !== JSON.stringify(this.saved);
  }

  draw() {
    const { origin, pinned, cause, note, outcome } = this.state;
    const find = (selector) => this.form.querySelector(selector);
    const number = find("#origin-step");
    const isBeingTyped = document.activeElement === number || number.validity.customError;
    if (!isBeingTyped) number.value = origin?.step ?? "";
    if (find("#note").value !== note) find("#note").value = note;
    find("#no-step").ariaPressed = pinned && !origin;
    find("#discard").hidden = !this.isChanged;
    find("#marks").textContent = this.describeMarks();
    for (const radio of this.form.querySelectorAll("[name=cause]")) radio.checked = radio.value === cause;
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
    return [
      origin && !origin.step && "Your origin is no step of this run now.",
      steps.length && `Contributing: ${steps.join(", ")}.`,
      overruled.length && `Findings overruled: ${overruled.length}.`,
    ].filter(Boolean).join(" ");
  }

  drawFields() {
    const { origin, contributing, overruled, outcome } = this.state;
    const fields = [
      ["origin_anchor", origin?.anchor ?? ""],
      ["outcome", outcome],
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
