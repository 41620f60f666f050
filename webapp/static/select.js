// A list's "select all on this page" box.
"use strict";

document.addEventListener("change", ({ target }) => {
  if (!target.matches("[data-select-all]")) return;
  for (const box of target.closest("table").querySelectorAll("tbody [type=checkbox]")) box.checked = target.checked;
});

// Ticking a row says that the ticked ones are meant, rather than all that match.
document.addEventListener("change", ({ target }) => {
  const scope = document.querySelector("#bulk select[name=scope]");
  if (scope && target.checked && target.matches("[name=selected], [data-select-all]")) scope.value = "selected";
});
