// Adds a button that copies a source, and a way back that returns to the link that was followed.
const followed = new Map();
let depth = history.state ?? 0;

addEventListener("hashchange", () => {
  const isNew = history.state === null;
  history.replaceState((depth = isNew ? depth + 1 : history.state), "");
  if (!isNew) followed.get(location.hash)?.focus({ preventScroll: true });
});
history.replaceState(depth, "");

addEventListener("click", (event) => {
  const control = event.target.closest("a, .copy");
  if (control?.matches(".copy")) {
    const source = control.nextElementSibling;
    getSelection().selectAllChildren(source);
    navigator.clipboard?.writeText(source.textContent).then(() => (control.textContent = "Copied"));
  } else if (control?.matches(".back") && depth) {
    event.preventDefault();
    history.back();
  } else if (control) {
    followed.set(location.hash, control);
  }
});

addEventListener("keydown", (event) => {
  if (event.key === "Escape") document.querySelector(".course:has(.sheet:target) .back")?.click();
});
