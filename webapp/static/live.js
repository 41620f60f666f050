// While <main> has data-refresh, fetch the page again and swap the data-live parts that have changed.
"use strict";

const shown = new Map([...document.querySelectorAll("[data-live]")].map((part) => [part.id, part.outerHTML]));

function inUse(part) {
  const selection = getSelection();
  return part.querySelector(":popover-open, input:checked, details[open], :is(input, select, textarea):focus") || (!selection.isCollapsed && part.contains(selection.anchorNode));
}

function swap(part, fresh) {
  const focusable = () => [...part.querySelectorAll("a, button")];
  const focused = focusable().find((each) => each === document.activeElement);
  shown.set(part.id, fresh.outerHTML);
  // The element itself stays, so that a screen reader goes on listening to it.
  part.className = fresh.className;
  part.toggleAttribute("data-live", fresh.hasAttribute("data-live"));
  part.replaceChildren(...fresh.childNodes);
  if (focused) focusable().find((each) => each.textContent === focused.textContent)?.focus({ preventScroll: true });
}

// Resolves to whether the page needs another look.
async function refresh() {
  const response = await fetch(location.href, { headers: { "X-Refresh": "1" }, signal: AbortSignal.timeout(30000) });
  if (response.redirected) {
    location.reload();
    return false;
  }
  if (!response.ok) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  // What a stand-in waited for is a page of another shape, with scripts of its own.
  if (document.querySelector("[data-stand-in]") && !page.querySelector("[data-stand-in]")) {
    location.reload();
    return false;
  }
  let behind = false;
  for (const part of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(part.id);
    if (!fresh || fresh.outerHTML === shown.get(part.id)) continue;
    if (inUse(part)) behind = true;
    else swap(part, fresh);
  }
  return behind || page.querySelector("main[data-refresh]") !== null;
}

async function keepFresh() {
  const warning = document.getElementById("out-of-touch");
  for (let again = true; again; ) {
    await new Promise((resolve) => setTimeout(resolve, 1000 * document.querySelector("main").dataset.refresh));
    if (document.hidden) continue;
    try {
      again = await refresh();
      warning.hidden = true;
    } catch {
      warning.hidden = false;
    }
  }
}

if (document.querySelector("main[data-refresh]")) keepFresh();
document.querySelector("[aria-invalid]")?.focus();
