// One patient's form and the panel beside it, on the bedside page and in a calculator.

export const byId = (id) => document.getElementById(id);
export const controls = new Map([...document.querySelectorAll("[data-field]")].map((node) => [node.dataset.field, node]));
export const invitation = byId("message").textContent;
export const labelOf = (control) => control.labels[0].textContent;
export const shownAs = (name) => controls.get(name)?.labels[0].dataset.label ?? name;

export function showNotes(notes) {
  for (const [name, control] of controls) {
    const note = notes.find(({ field }) => field === name);
    const small = byId(`${control.id}-note`);
    small.textContent = note?.text ?? small.dataset.hint;
    small.classList.toggle("doubtful", Boolean(note?.doubtful));
    control.setAttribute("aria-invalid", Boolean(note?.doubtful));
  }
}

// A message replaces the advice, so that no earlier result stands beside newer values.
export function settle(message, summary) {
  Object.assign(byId("message"), { textContent: message, hidden: !message, className: summary ? "doubtful" : "" });
  byId("advice").hidden = Boolean(message);
  byId("summary").textContent = summary;
  byId("result").classList.remove("stale");
}

function filterFields(text) {
  const sought = text.trim().toLowerCase();
  for (const [name, control] of controls) {
    control.parentElement.hidden = ![name, labelOf(control)].some((text) => text.toLowerCase().includes(sought));
  }
}

export function reveal(name) {
  if (byId("filter")) filterFields((byId("filter").value = ""));
  controls.get(name).focus();
}

export function onEntry(update) {
  const form = byId("patient");
  form.addEventListener("input", ({ target }) => (target.id === "filter" ? filterFields(target.value) : update()));
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("reset", () => {
    filterFields("");
    setTimeout(update); // The fields are emptied after this event.
  });
}
