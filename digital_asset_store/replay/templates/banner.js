// Keeps the banner and the address bar in step with the frame. Harvested text is only ever set as text.
"use strict";

const frame = document.getElementById("capture");
const route = /^\/(\d{1,14})(?:mp_|id_)\/(.+)$/;
let latest = 0;

function whereIs(view) {
  try {
    const { pathname, search, hash } = view.location;
    const found = pathname.startsWith(frame.dataset.mount) && route.exec(pathname.slice(frame.dataset.mount.length));
    return found ? { timestamp: found[1], url: found[2] + search, hash } : null;
  } catch {
    return null; // The browser's own error page, after a navigation that the policy blocked.
  }
}

function show(capture) {
  const url = document.getElementById("url");
  url.textContent = url.title = capture.url;
  document.getElementById("date").textContent = capture.date ?? "Not in this archive";
  document.getElementById("time").textContent = capture.time ?? "";
  document.getElementById("captured").dateTime = capture.datetime ?? "";
}

async function follow() {
  const turn = ++latest;
  const place = whereIs(frame.contentWindow);
  if (!place) {
    show({ url: "The page tried to leave the archive. Go back to return to it." });
    return;
  }
  const answer = await fetch(`${frame.dataset.mount}/${place.timestamp}info_/${place.url}`);
  const capture = answer.ok ? await answer.json() : { url: place.url, date: "Unavailable" };
  if (turn !== latest) return;
  show(capture);
  document.title = `${frame.contentDocument?.title || capture.url} · Harvestry`;
  if (capture.framed) history.replaceState(null, "", capture.framed + place.hash);
}

// The sandbox blocks new windows and the live web, so links that ask for either open in the frame.
function keepInFrame(event) {
  const link = event.target.closest?.("a[href], area[href]");
  const place = whereIs(frame.contentWindow);
  if (!link || !place) return;
  if (/^https?:$/.test(link.protocol) && link.origin !== location.origin) {
    link.href = `${location.origin}${frame.dataset.mount}/${place.timestamp}mp_/${link.href}`;
  }
  const target = link.target || link.ownerDocument.querySelector("base[target]")?.target;
  const nested = link.ownerDocument !== frame.contentDocument;
  if (!target || target === "_self" || (target === "_parent" && nested)) return;
  if (viewsIn(frame.contentWindow).some((view) => view.name === target)) return;
  link.target = "_self";
  if (nested && target === "_top") {
    event.preventDefault();
    frame.contentWindow.location.assign(link.href);
  }
}

function viewsIn(view) {
  try {
    return view.document ? [view, ...Array.from(view, viewsIn).flat()] : [];
  } catch {
    return [];
  }
}

function watch() {
  for (const view of viewsIn(frame.contentWindow)) {
    view.addEventListener("click", keepInFrame, true);
    view.frameElement.addEventListener("load", watch);
  }
}

frame.addEventListener("load", () => {
  watch();
  if (whereIs(frame.contentWindow)) frame.contentWindow.addEventListener("hashchange", follow);
  follow();
});
frame.addEventListener("load", () => frame.focus(), { once: true });
if (location.hash) frame.contentWindow.location.replace(frame.src + location.hash);
