// Every archived site has replay's origin, so each is given its own corner of the tab's storage.
// Real cookies would also go to the curators' pages, since cookies ignore ports.

const result = `${given.mount.split(".")[0]} `;
const corner = () => `${result}${pageUrl().hostname} `;

function storage(real, kind) {
  const start = () => `${corner()}${kind} `;
  const keys = () => Object.keys(real).filter((key) => key.startsWith(start())).map((key) => key.slice(start().length));
  const methods = {
    getItem: (key) => real.getItem(start() + key),
    setItem: (key, value) => real.setItem(start() + key, value),
    removeItem: (key) => real.removeItem(start() + key),
    key: (position) => keys()[position] ?? null,
    clear: () => keys().forEach(methods.removeItem),
  };
  const held = (key) => (typeof key === "string" ? methods.getItem(key) : null) ?? undefined;
  return new Proxy(Object.create(Storage.prototype), {
    get: (bare, key) => (key === "length" ? keys().length : (methods[key] ?? bare[key] ?? held(key))),
    set: (_, key, value) => (methods.setItem(key, value), true),
    has: (bare, key) => key in bare || held(key) !== undefined,
    deleteProperty: (_, key) => (methods.removeItem(key), true),
    ownKeys: keys,
    getOwnPropertyDescriptor: (_, key) =>
      held(key) === undefined ? undefined : { value: held(key), writable: true, enumerable: true, configurable: true },
  });
}

let cookies = {};
try {
  const tab = sessionStorage, local = storage(tab, "local"), session = storage(tab, "session");
  // What another result's pages left in this tab is gone before this one's scripts run.
  for (const key of Object.keys(tab)) if (!key.startsWith(result)) tab.removeItem(key);
  replace(self, "localStorage", () => local);
  replace(self, "sessionStorage", () => session);
  cookies = storage(tab, "cookie");
} catch {
  // The browser gives a frame no storage. Cookies then last as long as the page.
}

replace(Document.prototype, "cookie", () => Object.values(cookies).join("; "), (line) => {
  const [pair] = String(line).split(";"), name = `=${pair.split("=")[0].trim()}`;
  const age = /;\s*max-age=(-?\d+)/i.exec(line), expiry = /;\s*expires=([^;]+)/i.exec(line);
  if (age ? age[1] <= 0 : expiry && Date.parse(expiry[1]) <= Date.now()) delete cookies[name];
  else cookies[name] = pair.trim();
});
