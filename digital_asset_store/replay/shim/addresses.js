// Between a page's own URLs and replay's. `given` has the mount and replay's origin, and the address
// to assume where the browser's says nothing: in a worker, or in a blank frame.

const RealURL = URL;
const { apply, construct, defineProperty, getOwnPropertyDescriptor, getPrototypeOf } = Reflect;
const isWorker = typeof document === "undefined";
const literally = (text) => text.replace(/[^\w]/g, "\\$&");
// In markup, `./` after the prefix marks a URL that was written from the root, and `././` one without
// its scheme. A browser drops the marks before it asks.
const ROUTE = new RegExp(`^(?:https?://[^/]*)?(${literally(given.mount)}/\\d{1,14}mp_/)((?:\\./)*)(https?:/.*)$`, "is");
const PARTS = ["href", "origin", "protocol", "host", "hostname", "port", "pathname", "search", "hash"];
const baseOf = isWorker ? null : getOwnPropertyDescriptor(Node.prototype, "baseURI").get;

const here = () => (ROUTE.test(location.href) ? location.href : given.address);
const realBase = () => {
  const base = baseOf?.call(document);
  return ROUTE.test(base) ? base : here();
};
const prefix = () => ROUTE.exec(here())[1];
const original = (url) => (typeof url === "string" && ROUTE.exec(url)?.[3]) || url;
const pageUrl = () => new RealURL(original(here()));

// Of one URL, or of all in a piece of markup.
const PREFIXED = new RegExp(
  `(?:${literally(given.origin)})?${literally(given.mount)}/\\d{1,14}mp_/((?:\\./)*)(https?:)(//[^/]*)`, "gi");
function asWritten(text) {
  if (typeof text !== "string" || !text.includes("mp_/")) return text;
  return text.replace(PREFIXED, (_, marks, scheme, host) => (!marks ? scheme + host : marks === "./" ? "" : host));
}

const PLAIN_PATH = /^(?:(?:https?:)?\/\/[^/?#\\]+)?(\/(?!\/)[^\\\0-\x1f]*)$/i;

// The URL to give to the browser. One that already leads to the right place stays as it is.
function archived(value, base = original(realBase())) {
  const text = String(value).trim();
  if (!text || text[0] === "#" || /^(?:data|blob):/i.test(text)) return value;
  if (/^javascript:/i.test(text)) return /%2/.test(text) ? value : `javascript:${script(text.slice(11))}`;
  if (ROUTE.test(text) && (text[0] === "/" || text.startsWith(`${given.origin}/`))) return value;
  let url;
  try {
    url = new RealURL(original(text), base);
    if (url.origin === given.origin) url = new RealURL(url.pathname + url.search + url.hash, base);
    if (!/^https?:$/.test(url.protocol)) return value;
    const left = baseOf && !/^(?:\/|https?:)/i.test(text) && new RealURL(text, baseOf.call(document)).href;
    if (left === given.origin + prefix() + url.href) return value;
  } catch {
    if (!url) return value;
  }
  // The path stays as written if it safely can: a template's `{{id}}` must read back unescaped.
  const path = PLAIN_PATH.exec(text)?.[1];
  const whole = path && !/\/\.|%2e|mp_\//i.test(path) ? url.origin + path : url.href;
  return prefix() + (text.startsWith("//") ? "././" : text[0] === "/" ? "./" : "") + whole;
}

function absolute(value) {
  const url = String(archived(value));
  return url[0] === "/" ? given.origin + url : url;
}

// Code that a page makes as it runs goes through the same rewriter as its files.
const { open: openRequest, send: sendRequest } = self.XMLHttpRequest.prototype;
const RealRequest = XMLHttpRequest;
const rewrittenScripts = new Map();

function script(code) {
  if (typeof code !== "string" || code.length > given.longestScript / 3) return code;
  if (!/\b(?:location|postMessage|import|eval)\b|(?:window|self)\.top\b|(?<!\.)\btop\./.test(code)) return code;
  if (!rewrittenScripts.has(code)) {
    const request = new RealRequest();
    try {
      openRequest.call(request, "POST", `${given.origin}${prefix().replace(/mp_\/$/, "code_/")}${original(realBase())}`, false);
      sendRequest.call(request, code);
    } catch {
      return code;
    }
    if (rewrittenScripts.size > 500) rewrittenScripts.clear();
    rewrittenScripts.set(code, request.status === 200 ? request.responseText : code);
  }
  return rewrittenScripts.get(code);
}

// Proxies keep a function's name and its look of being native, which libraries test for.
function around(owner, name, call) {
  const held = owner && getOwnPropertyDescriptor(owner, name);
  if (typeof held?.value !== "function") return;
  const value = new Proxy(held.value, {
    apply: (real, that, values) => call((...changed) => apply(real, that, changed), values, that),
    construct: (real, values, kind) =>
      call((...changed) => construct(real, changed, kind === value ? real : kind), values),
  });
  defineProperty(owner, name, { ...held, value });
  if (held.value.prototype) defineProperty(held.value.prototype, "constructor", { value });
}

function argument(owner, name, position, change) {
  around(owner, name, (real, values, that) => {
    if (values[position] != null) values[position] = change(values[position], that);
    return real(...values);
  });
}

function property(owner, name, { read, write }) {
  const held = owner && getOwnPropertyDescriptor(owner, name);
  if (!held?.get) return;
  const get = read ? function () { return read(held.get.call(this), this); } : held.get;
  const set = write && held.set ? function (value) { held.set.call(this, write(value, this)); } : held.set;
  defineProperty(owner, name, { ...held, get, set });
}

function replace(owner, name, get, set) {
  defineProperty(owner, name, { get, set, configurable: true, enumerable: true });
}

const of = (kind) => self[kind]?.prototype;
