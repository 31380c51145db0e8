// The keys of the page that offers the runs like a reviewed one.
const rows = () => [...document.querySelectorAll(".matches > li")];
const boxes = (state) => [...document.querySelectorAll(`.matches input${state}`)];

let place = 0;
let isSaving = false;
const unticked = new Set(); // so that a run that was ruled out stays so when the list is redrawn

function mark(wanted) {
  const all = rows();
  place = Math.max(0, Math.min(wanted, all.length - 1));
  all.forEach((row, at) => (row.ariaCurrent = at === place ? "true" : null));
}

function moveTo(wanted) {
  mark(wanted);
  rows()[place]?.focus();
}

function countTicked() {
  const count = document.querySelector("[data-ticked]");
  if (!count) return;
  count.textContent = boxes(":checked").length;
  count.closest("button").disabled = boxes(":checked").length === 0;
}

function start() {
  for (const box of boxes("")) if (unticked.has(box.value)) box.checked = false;
  countTicked();
  moveTo(place);
}

const press = (selector) => rows()[place]?.querySelector(selector)?.click();
const KEYS = {
  j: () => moveTo(place + 1),
  k: () => moveTo(place - 1),
  x: () => press("input"),
  y: () => press("button"),
  o: () => press("a"),
};

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const control = document.querySelector(`[data-key="${CSS.escape(event.key)}"]`);
  const act = KEYS[event.key] ?? (control && (() => control.click()));
  if (!act || document.querySelector(":popover-open")) return;
  event.preventDefault();
  if (!isSaving && (!event.repeat || "jk".includes(event.key))) act();
});
document.addEventListener("change", ({ target }) => {
  if (target.checked) unticked.delete(target.value);
  else unticked.add(target.value);
  countTicked();
});
document.addEventListener("click", ({ target }) => {
  const row = target.closest(".matches > li");
  if (row) mark(rows().indexOf(row)); // moving the focus would make htmx forget the button pressed
});

// Only a save holds the keys back or redraws the list; the sidebar's polling must do neither.
function onSave(type, act) {
  document.addEventListener(type, ({ detail }) => detail.requestConfig?.verb === "post" && act());
}

onSave("htmx:beforeSend", () => (isSaving = true));
for (const failure of ["htmx:responseError", "htmx:sendError", "htmx:timeout"]) {
  onSave(failure, () => (isSaving = false));
}
onSave("htmx:afterSettle", () => {
  isSaving = false;
  start();
});
start();
