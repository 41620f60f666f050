// Frames that scripts make, and the windows in which links and forms open.

// A blank frame has no markup to bring a shim.
function adopt(view) {
  try {
    if (view && !view.__harvestry && view.location.href === "about:blank") view.eval(installing(realBase()));
  } catch {
    // It is sandboxed further.
  }
  return view;
}
for (const kind of [HTMLIFrameElement.prototype, HTMLFrameElement.prototype]) {
  property(kind, "contentWindow", { read: adopt });
  property(kind, "contentDocument", { read: (held) => (adopt(held?.defaultView), held) });
}

const adoptLoaded = (event) => event.target.contentWindow;

function hasFrameNamed(name, view) {
  try {
    return view.name === name || Array.from(view).some((inner) => hasFrameNamed(name, inner));
  } catch {
    return false; // Another origin's.
  }
}

// The sandbox allows no new window and no moving the page around the archived ones, so what asks for
// either opens in place. Returns the target that it had.
function keepInPlace(element) {
  const target = getAttribute.call(element, "target") || document.querySelector("base[target]")?.target || "_self";
  const allowed = /^_self$/i.test(target) || (/^_parent$/i.test(target) ? root !== self : hasFrameNamed(target, root));
  if (!allowed) setAttribute.call(element, "target", "_self");
  return target;
}

const keepFormInPlace = (event) => keepInPlace(event.target);

function keepLinkInPlace(event) {
  const link = event.composedPath().find((node) => node.matches?.("a[href], area[href]"));
  if (!link || !/^_top$/i.test(keepInPlace(link)) || root === self) return;
  setAttribute.call(link, "target", "_top");
  if (!/^https?:/.test(link.href)) return;
  event.preventDefault();
  shimIn(root).go(link.href);
}
around(HTMLFormElement.prototype, "submit", (real, _, form) => (keepInPlace(form), real()));
around(HTMLElement.prototype, "click", (real, _, element) => {
  if (element.localName === "a" && !element.isConnected) keepInPlace(element);
  return real();
});

// The Navigation API would show this address, grant and all, in a frame of the same name in the next result
// that the tab shows. It hides that of a page which sends no Referer.
function hideAddress() {
  const meta = document.createElementNS("http://www.w3.org/1999/xhtml", "meta");
  setAttribute.call(meta, "name", "referrer");
  setAttribute.call(meta, "content", "no-referrer");
  (document.head ?? document.documentElement)?.append(meta);
}

function watch() {
  if (root !== self && self.name) addEventListener("beforeunload", hideAddress);
  shown.set(location, shownLocation);
  windows.set(document, true);
  observer.observe(document, WATCHED);
  document.addEventListener("load", adoptLoaded, true);
  addEventListener("submit", keepFormInPlace, true);
  addEventListener("click", keepLinkInPlace, true);
}
shim.watch = watch;
watch();
