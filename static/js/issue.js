// An issue's page. Each change reloads it, so a comment that is half written is kept for this tab.

const refused = document.querySelector("[data-refused]");
refused?.closest("dialog")?.showModal();
refused?.scrollIntoView({ block: "center" });

const comment = document.querySelector("[data-draft]");
if (comment) {
  const key = `misstep.comment.${comment.dataset.draft}`;
  comment.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) comment.form.requestSubmit();
  });
  try {
    // Only a saved comment leads to this address.
    if (location.hash === "#comment") {
      sessionStorage.removeItem(key);
      addEventListener("load", () => history.replaceState(null, "", location.pathname));
    }
    comment.value ||= sessionStorage.getItem(key) ?? "";
    comment.addEventListener("input", () => sessionStorage.setItem(key, comment.value));
  } catch {
    // Storage is blocked. A comment can still be saved.
  }
}
