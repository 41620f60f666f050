// Tells the curators' page around replay what is shown, and passes on the offer to fetch what is missing.
"use strict";

// The frames between here and the curators' page are replay's own.
let outermost = window;
try {
  while (outermost.parent !== outermost && outermost.parent.document) outermost = outermost.parent;
} catch {
  // That parent is the curators' page.
}

function tell(harvestry, url) {
  // The policy lets only the curators' pages frame this one.
  if (outermost === window && parent !== window) parent.postMessage({ harvestry, url }, "*");
}

addEventListener("harvestry:fetch", ({ detail }) => {
  const { fetchPage } = document.body.dataset;
  if (parent !== window) tell("fetch", String(detail));
  else if (fetchPage) location.assign(`${fetchPage}?url=${encodeURIComponent(detail)}`);
});

document.getElementById("harvestry-fetch")?.addEventListener("click", (event) => {
  event.preventDefault();
  outermost.dispatchEvent(new CustomEvent("harvestry:fetch", { detail: document.body.dataset.url }));
});

if (document.body.dataset.url) tell("page", document.body.dataset.url);
