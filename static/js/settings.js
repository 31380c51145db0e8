// Adding, removing and reordering the rows of a list in a settings form.
document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-row]");
  if (!button) return;
  const list = button.closest("[data-rows]");
  const row = button.closest("tr");
  const actions = {
    add() {
      const body = list.querySelector("tbody");
      body.append(list.querySelector("template").content.cloneNode(true));
      body.lastElementChild.querySelector("input, select").focus();
    },
    remove() {
      row.remove();
      list.querySelector("[data-row=add]").focus();
    },
    // The neighbour moves, so that the button keeps its focus.
    up: () => row.previousElementSibling && row.after(row.previousElementSibling),
    down: () => row.nextElementSibling && row.before(row.nextElementSibling),
  };
  actions[button.dataset.row]();
  list.dispatchEvent(new Event("input", { bubbles: true }));
});
