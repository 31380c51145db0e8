// The dialog in which a reviewer adds the run to an issue, or removes it from one.

const choices = (dialog) => [...dialog.querySelectorAll(".issue-choices > button")];
const shown = (dialog) => choices(dialog).filter((choice) => !choice.hidden);

function choose(dialog, chosen) {
  for (const choice of choices(dialog)) choice.ariaCurrent = choice === chosen ? "true" : null;
  chosen?.scrollIntoView({ block: "nearest" });
}

function search(dialog, text) {
  const words = text.toLowerCase().split(/\s+/);
  for (const choice of choices(dialog)) {
    const title = choice.firstElementChild.textContent.toLowerCase();
    choice.hidden = !words.every((word) => title.includes(word));
  }
  const byNumber = shown(dialog).find((choice) => choice.value === text.trim().replace("#", ""));
  choose(dialog, byNumber ?? (text.trim() ? shown(dialog)[0] : null));
}

function onKey(dialog, event) {
  if (!event.target.matches("input") || event.isComposing) return;
  const listed = shown(dialog);
  const at = listed.findIndex((choice) => choice.ariaCurrent);
  if (event.key === "ArrowDown") choose(dialog, listed[Math.min(at + 1, listed.length - 1)]);
  else if (event.key === "ArrowUp") choose(dialog, listed[Math.max(at - 1, 0)]);
  else if (event.key === "Enter") listed[at]?.click();
  else return;
  event.preventDefault();
  event.stopPropagation(); // or Enter would save the review, once the dialog has closed
}

export function listenToIssueDialog(page) {
  const handlers = {
    input: (dialog, { target }) => search(dialog, target.value),
    keydown: onKey,
    submit(dialog, { target: form }) {
      form.elements.step.value = page.transcript?.number ?? "";
      dialog.close();
    },
  };
  for (const [type, handle] of Object.entries(handlers)) {
    document.addEventListener(type, (event) => {
      const dialog = event.target.closest?.("#run-issues");
      if (dialog) handle(dialog, event);
    }, true);
  }
}
