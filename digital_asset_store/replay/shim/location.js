// What rewritten scripts call, as `__harvestry`, and the rest of what tells a page where it is.

const shownLocation = Object.create(of("Location") ?? of("WorkerLocation"));
const isBlank = () => !isWorker && !ROUTE.test(location.href);

function go(url, how = "assign") {
  location[how](String(url).startsWith("#") || url === "" ? location.href.split("#")[0] + url : absolute(url));
}

for (const part of PARTS) {
  defineProperty(shownLocation, part, {
    enumerable: true,
    get: () => (isBlank() ? location : pageUrl())[part],
    set(value) {
      if (part === "href") return go(value);
      if (part === "hash" || part === "search") return void (location[part] = value);
      const url = pageUrl();
      url[part] = value;
      go(url.href);
    },
  });
}
for (const [name, value] of Object.entries({
  assign: (url) => go(url),
  replace: (url) => go(url, "replace"),
  reload: () => location.reload(),
  toString: () => shownLocation.href,
})) {
  defineProperty(shownLocation, name, { value, enumerable: true });
}
defineProperty(shownLocation, "ancestorOrigins", { value: [] });

function shimIn(view) {
  try {
    return view.__harvestry;
  } catch {
    return undefined; // Another origin's.
  }
}

// The outermost archived page, which takes itself for the top: the banner and the curators' page are hidden.
const realParent = self.parent;
const root = (!isWorker && realParent !== self && shimIn(realParent)?.root) || self;
const outside = new Set();
if (!isWorker) {
  for (let view = root === self ? realParent : null; view && !outside.has(view); view = view.parent) {
    if (view !== self) outside.add(view);
    else break;
  }
  for (const view of shimIn(root)?.outside ?? []) outside.add(view);
}

// Every window's shim shares these, so that a script is shown the same of another frame.
const shown = shimIn(root)?.shown ?? new WeakMap();
const windows = shimIn(root)?.windows ?? new WeakMap();
shown.set(location, shownLocation);

const seen = (value) => (typeof value !== "object" ? value : outside.has(value) ? root : (shown.get(value) ?? value));

function post(view, message, target, transfer) {
  // Every archived page has replay's origin.
  const aimed = (origin) => (/^https?:/.test(origin) ? given.origin : origin);
  if (typeof target === "string") return view.postMessage(message, aimed(target), transfer);
  return view.postMessage(message, target?.targetOrigin ? { ...target, targetOrigin: aimed(target.targetOrigin) } : target);
}

// Stands for a window or document during one access, and is never itself handed to a script.
function shim(owner) {
  if (typeof owner !== "object") return owner;
  if (outside.has(owner)) owner = root;
  if (!windows.has(owner)) return owner;
  return new Proxy({}, {
    get(_, name) {
      if (name === "postMessage" && !isWorker) return (...values) => post(owner, ...values);
      if (name === "eval") return (code) => owner.eval(script(code));
      return name === "postMessage" ? owner.postMessage?.bind(owner) : seen(owner[name]);
    },
    set(_, name, value) {
      const place = name === "location" && shown.get(owner.location);
      if (place) place.href = new RealURL(value, original(realBase())).href;
      return Boolean(place) || Reflect.set(owner, name, value);
    },
    ownKeys: () => [],
  });
}

Object.assign(shim, { of: seen, original, script, go, root, outside, shown, windows, origin: () => pageUrl().origin });
shim.module = (specifier, base) => {
  const name = String(specifier);
  return /^(?:\/|https?:)/i.test(name) ? archived(name, base) : name;
};
defineProperty(self, "__harvestry", { value: shim });
windows.set(self, true);

const replaceable = (name, get) =>
  replace(self, name, get, (value) => defineProperty(self, name, { value, writable: true, configurable: true }));
replaceable("origin", shim.origin);

property(of("MessageEvent"), "origin", {
  read: (origin, event) => (origin === given.origin && shimIn(event.source)?.origin()) || origin,
});
for (const [kind, ...names] of [
  ["Document", "URL", "documentURI"],
  ["Node", "baseURI"],
  ["HashChangeEvent", "oldURL", "newURL"],
  ["NavigationHistoryEntry", "url"],
  ["PerformanceEntry", "name"],
  ["StyleSheet", "href"],
]) {
  for (const name of names) property(of(kind), name, { read: original });
}

if (!isWorker) {
  if (root === self) {
    replaceable("parent", () => self);
    replaceable("frameElement", () => null);
  }
  let domain;
  replace(Document.prototype, "domain", () => domain ?? pageUrl().hostname, (value) => (domain = String(value)));
  property(Document.prototype, "referrer", { read: (url) => (ROUTE.test(url) ? original(url) : "") });

  for (const name of ["pushState", "replaceState"]) {
    around(History.prototype, name, (real, values) => {
      if (values[2] != null) values[2] = archived(values[2]);
      real(...values);
      dispatchEvent(new Event("harvestry:moved"));
    });
  }

  // The sandbox allows no new window, so one that a click asks for opens in place.
  around(self, "open", (real, [url, name, ...rest]) => {
    const opened = real(url ? absolute(url) : url, name === "_top" ? "_blank" : name, ...rest);
    if (!opened && url && navigator.userActivation?.isActive) shimIn(root).go(absolute(url));
    return opened;
  });

  // Catches what no rewriting can, such as `location = url` beside a variable of that name.
  const destination = of("NavigationDestination") && getOwnPropertyDescriptor(of("NavigationDestination"), "url").get;
  self.navigation?.addEventListener("navigate", (event) => {
    const url = destination.call(event.destination);
    const inside = url.startsWith(`${given.origin}${given.mount}/`) && ROUTE.test(url);
    if (inside || !event.cancelable || event.navigationType === "traverse" || !/^https?:/.test(url)) return;
    // Replay sends a form on by itself, with its fields.
    if (event.formData && url.startsWith(`${given.origin}/`)) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    go(url, event.navigationType === "replace" ? "replace" : "assign");
  });
  property(of("NavigationDestination"), "url", { read: original });
}
