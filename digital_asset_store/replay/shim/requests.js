// Requests that scripts make, and workers, each of which gets a shim of its own.

const isRequest = (value) => Object.prototype.toString.call(value) === "[object Request]";
// A rewritten file fails its integrity check, and a miss is traced to its page by the Referer.
const OVERRULED = { integrity: "", referrer: "about:client", referrerPolicy: "" };

function requested(real, values) {
  const [target, options] = values;
  if (values.length && !isRequest(target)) values[0] = absolute(target);
  if (options?.integrity || options?.referrer != null || options?.referrerPolicy) {
    values[1] = new Proxy({}, { get: (_, name) => OVERRULED[name] ?? options[name] });
  }
  return real(...values);
}

around(self, "fetch", requested);
around(of("WorkerGlobalScope"), "fetch", requested);
around(self, "Request", requested);
argument(of("XMLHttpRequest"), "open", 1, absolute);
argument(of("Navigator"), "sendBeacon", 0, absolute);
argument(of("Worklet"), "addModule", 0, absolute);
argument(self, "EventSource", 0, absolute);
argument(self, "Audio", 0, (url) => archived(url));
around(of("WorkerGlobalScope"), "importScripts", (real, urls) => real(...urls.map(absolute)));
for (const [kind, name] of [["Request", "url"], ["Response", "url"], ["XMLHttpRequest", "responseURL"], ["EventSource", "url"]]) {
  property(of(kind), name, { read: original });
}

// No policy covers the servers that a call would ask for its address.
for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection"]) around(self, name, (real) => real());
around(of("RTCPeerConnection"), "setConfiguration", () => {});

for (const name of ["setTimeout", "setInterval"]) argument(self, name, 0, script);
around(self, "Function", (real, values) => real(...values.slice(0, -1), ...values.slice(-1).map(script)));

// A worker made from a blob reads it at once, and the page may then revoke its URL. Ours reads it later.
const { createObjectURL } = RealURL;
const blobs = new Map();
around(RealURL, "createObjectURL", (real, values) => {
  const url = real(...values);
  if (values[0] instanceof Blob) blobs.set(url, values[0]);
  return url;
});
around(RealURL, "revokeObjectURL", (real, values) => (blobs.delete(values[0]), real(...values)));

const scriptOf = (...parts) => createObjectURL(new Blob(parts, { type: "text/javascript" }));
const installing = (address) => `(${install})(${JSON.stringify({ ...given, address })});`;
const starters = new Map();

function starter(url, isModule) {
  const address = /^(?:blob|data):/.test(url) ? realBase() : absolute(new RealURL(url, original(realBase())));
  const own = JSON.stringify(blobs.has(url) ? scriptOf(blobs.get(url)) : /^(?:blob|data):/.test(url) ? url : address);
  if (isModule) return scriptOf(`import ${JSON.stringify(scriptOf(installing(address)))}; import ${own};`);
  return scriptOf(`${installing(address)} importScripts(${own});`);
}

for (const kind of ["Worker", "SharedWorker"]) {
  around(self, kind, (real, [url, options]) => {
    const key = `${options?.type} ${url}`;
    if (!starters.has(key)) starters.set(key, starter(String(url), options?.type === "module"));
    return real(starters.get(key), options);
  });
}
