// URLs in the elements, markup and styles that scripts make. They read back as the page wrote them.

const CSS_URL = /(url\(\s*)(?:"([^"]*)"|'([^']*)'|([^\s"')]+))|(@import\s*|image-set\(\s*|[\dx]x?\s*,\s*)(?:"([^"]*\/[^"]*)"|'([^']*\/[^']*)')/gi;

function css(text, base) {
  if (!/url\(|@import|image-set\(/i.test(text)) return text;
  return String(text).replace(CSS_URL, (whole, call, double, single, bare, lead, ...quoted) => {
    const url = call ? (double ?? single ?? bare) : (quoted[0] ?? quoted[1]);
    if (lead && !/^[@i]/i.test(lead) && !/image-set\(/i.test(text)) return whole;
    const changed = archived(url, base);
    return changed === url ? whole : `${call ?? lead}"${changed.replace(/["\\]/g, encodeURIComponent)}"`;
  });
}

const eachOfSet = (set, change) =>
  String(set).replace(/([^\s,](?:\S*[^\s,])?)(,|[^,]*)/g, (_, url, rest) => change(url) + rest);
const roleOf = (tag, name) => given.attributes[tag]?.[name];
const isCode = (type) => /^\s*(?:|module|.*(?:java|ecma|j)script.*)\s*$/i.test(type ?? "");

// Null for an attribute that is to be left out.
function attribute(tag, name, value) {
  const role = roleOf(tag, name);
  if (role) return role === "set" ? eachOfSet(value, (url) => archived(url)) : archived(value);
  if (name === "style") return css(value);
  if (name === "srcdoc") return page(String(value));
  if (name === "integrity" || name === "referrerpolicy") return null;
  if (tag === "meta" && /^(?:http-equiv content-security-policy|name referrer)$/i.test(`${name} ${value}`)) return null;
  return name.startsWith("on") ? script(value) : value;
}

const TAG = /<!--.*?(?:-->|$)|<([a-z][^\s/>]*)((?:[^>=]|=\s*(?:"[^"]*"|'[^']*')|=(?!\s*["']))*)>/gis;
const ATTRIBUTE = /([^\s/>=]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]*))/g;
const NAMED = { amp: "&", quot: '"', apos: "'", lt: "<", gt: ">" };
const unescaped = (text) =>
  text.replace(/&(?:(amp|quot|apos|lt|gt)|#(\d{1,5})|#x([\da-f]{1,4}));/gi, (whole, name, decimal, hex) =>
    name ? (NAMED[name] ?? whole) : String.fromCharCode(decimal ?? parseInt(hex, 16)));

function inside(tag, text, type) {
  return tag === "style" ? css(text) : tag === "script" && isCode(type) ? script(text) : text;
}

// As text, because a parser would complete the half of an element that `document.write` may be given.
function markup(html) {
  if (html == null) return html;
  const text = String(html), tags = new RegExp(TAG);
  let result = "", done = 0;
  for (let found; (found = tags.exec(text)); ) {
    if (!found[1]) continue;
    const tag = found[1].toLowerCase();
    let type;
    const attributes = found[2].replace(ATTRIBUTE, (whole, name, double, single, bare) => {
      const value = unescaped(double ?? single ?? bare), changed = attribute(tag, name.toLowerCase(), value);
      if (name.toLowerCase() === "type") type = value;
      if (changed === value) return whole;
      return changed === null ? "" : `${name}="${changed.replaceAll("&", "&amp;").replaceAll('"', "&quot;")}"`;
    });
    result += `${text.slice(done, found.index)}<${found[1]}${attributes}>`;
    done = tags.lastIndex;
    if (/^(?:script|style|textarea|xmp)$/.test(tag)) {
      const ending = new RegExp(`</${tag}|$`, "gi");
      ending.lastIndex = done;
      const end = ending.exec(text).index;
      result += inside(tag, text.slice(done, end), type);
      done = tags.lastIndex = end;
    }
  }
  return result + text.slice(done);
}

function page(html) {
  const tag = `<script src="${given.source}"></script>`;
  return html.includes(given.source) ? html : markup(html).replace(/^\s*(?:<!doctype[^>]*>)?/i, (start) => start + tag);
}

const { getAttribute, setAttribute } = Element.prototype;
const tagOf = (element) => element.localName.toLowerCase();

for (const [name, position] of [["setAttribute", 0], ["setAttributeNS", 1]]) {
  around(Element.prototype, name, (real, values, element) => {
    if (values.length < position + 2) return real(...values);
    const value = attribute(tagOf(element), String(values[position]).toLowerCase(), String(values[position + 1]));
    return value === null ? undefined : real(...values.slice(0, position + 1), value);
  });
  around(Element.prototype, name.replace("set", "get"), (real, values) => asWritten(real(...values)));
}
property(Attr.prototype, "value", {
  read: asWritten,
  write: (value, { ownerElement, name }) => (ownerElement ? (attribute(tagOf(ownerElement), name, value) ?? "") : value),
});

const kinds = new Set(Object.keys(given.attributes).map((tag) => getPrototypeOf(document.createElementNS("http://www.w3.org/1999/xhtml", tag))));
for (const kind of [...kinds, HTMLMediaElement.prototype]) {
  for (const name of ["href", "src", "action", "formAction", "poster", "data", "cite", "background", "lowsrc", "currentSrc"]) {
    property(kind, name, { read: original, write: (url) => archived(url) });
  }
  for (const name of ["srcset", "imageSrcset"]) {
    property(kind, name, { read: asWritten, write: (set) => eachOfSet(set, (url) => archived(url)) });
  }
  for (const name of ["integrity", "referrerPolicy"]) property(kind, name, { write: () => "" });
}
property(HTMLIFrameElement.prototype, "srcdoc", { write: (html) => page(String(html)) });
property(of("SVGAnimatedString"), "baseVal", {
  read: asWritten,
  write: (value) => (/^(?:\/|https?:)/.test(value) ? archived(value) : value),
});

// Scripts take URLs apart with a link.
for (const kind of [HTMLAnchorElement.prototype, HTMLAreaElement.prototype]) {
  for (const part of PARTS.filter((name) => name !== "href" && name !== "hash" && name !== "search")) {
    const { get, set } = getOwnPropertyDescriptor(kind, part);
    const parsed = (link) => (/^https?:\/\/./.test(link.href) && RealURL.canParse(link.href) ? new RealURL(link.href) : null);
    replace(kind, part, function () {
      return parsed(this)?.[part] ?? get.call(this);
    }, set && function (value) {
      const url = parsed(this);
      if (url) this.href = Object.assign(url, { [part]: value }).href;
      else set.call(this, value);
    });
  }
  around(kind, "toString", (real) => original(real()));
}

const content = (text, element) => inside(element.localName, text, getAttribute.call(element, "type"));
const isRaw = (element) => /^(?:script|style|textarea)$/.test(element.localName);
property(Element.prototype, "innerHTML", {
  read: asWritten,
  write: (html, element) => (isRaw(element) ? content(html, element) : markup(html)),
});
property(Element.prototype, "outerHTML", { read: asWritten, write: markup });
property(ShadowRoot.prototype, "innerHTML", { read: asWritten, write: markup });
property(HTMLScriptElement.prototype, "text", { write: content });
property(HTMLScriptElement.prototype, "textContent", { write: content });
property(Node.prototype, "textContent", { write: (text, node) => (isRaw(node) ? content(text, node) : text) });
around(Node.prototype, "appendChild", (real, values, node) => {
  if (node.localName === "script" && values[0]?.nodeType === Node.TEXT_NODE) values[0].data = content(values[0].data, node);
  return real(...values);
});
around(Element.prototype, "append", (real, values, element) => {
  if (element.localName !== "script") return real(...values);
  for (const node of values) if (node?.nodeType === Node.TEXT_NODE) node.data = content(node.data, element);
  return real(...values.map((value) => content(value, element)));
});
argument(Element.prototype, "insertAdjacentHTML", 1, markup);
argument(Element.prototype, "setHTMLUnsafe", 0, markup);
argument(Range.prototype, "createContextualFragment", 0, markup);
around(DOMParser.prototype, "parseFromString", (real, [text, type]) => real(type === "text/html" ? markup(text) : text, type));
for (const name of ["write", "writeln"]) {
  around(Document.prototype, name, (real, values) => {
    real(markup(values.join("")));
    watch(); // Writing to a finished page removes its listeners.
  });
}

const sheetBase = (sheet) => sheet.href ?? undefined;
for (const name of ["insertRule", "replace", "replaceSync"]) {
  argument(CSSStyleSheet.prototype, name, 0, (text, sheet) => css(text, sheetBase(sheet)));
}
argument(CSSGroupingRule.prototype, "insertRule", 0, (text) => css(text));
argument(CSSStyleDeclaration.prototype, "setProperty", 1, (text) => css(text));
property(CSSStyleDeclaration.prototype, "cssText", { write: (text) => css(text) });
argument(self, "FontFace", 1, (source) => (typeof source === "string" ? css(source) : source));

// `a[href^="/"]` and `script[src="…"]` go on matching.
function selector(text) {
  if (!/\[(?:href|src|action)\^?=/.test(text)) return text;
  return String(text).replace(/\[(href|src|action)(\^?=)(["']?)((?:\/|https?)[^"'\]\\]*)\3\]/g, (whole, name, test, _, url) => {
    const marked = url.startsWith("//") ? `././${pageUrl().protocol}` : url[0] === "/" ? `./${pageUrl().origin}` : "";
    const rewritten = `[${name}${test}"${prefix()}${marked}${url}"]`;
    return `:is(${whole}:not([${name}^="${prefix()}"]),${rewritten})`;
  });
}
for (const kind of [Document, Element, DocumentFragment]) {
  for (const name of ["querySelector", "querySelectorAll", "matches", "closest"]) argument(kind.prototype, name, 0, selector);
}

// What has no setter to stand in for, such as `style.backgroundImage`, is mended before the page is drawn.
function mend(element) {
  const tag = tagOf(element);
  for (const name of ["style", ...Object.keys(given.attributes[tag] ?? {})]) {
    const value = getAttribute.call(element, name);
    if (!value || name.startsWith("data-") || value.startsWith("javascript:")) continue;
    // A relative URL was resolved when it was set, and the page's address may have changed since.
    const changed = name === "style" || /(?:^|\s)(?:\/|https?:)/i.test(value) ? attribute(tag, name, value) : value;
    if (changed !== value) setAttribute.call(element, name, changed);
  }
  if (tag === "style") for (const text of element.childNodes) mendText(text);
}

function mendText(text) {
  const changed = text.data && css(text.data);
  if (changed && changed !== text.data) text.data = changed;
}

const observer = new MutationObserver((changes) => {
  for (const { type, target, addedNodes } of changes) {
    if (type === "attributes") mend(target);
    else if (type === "characterData" && target.parentNode?.localName === "style") mendText(target);
    for (const node of addedNodes) {
      if (target.localName === "style") mendText(node);
      else if (node.nodeType === Node.ELEMENT_NODE) {
        mend(node);
        // While a page is parsed, each of its elements is reported.
        if (document.readyState !== "loading") node.querySelectorAll("style, [style*='url(']").forEach(mend);
      }
    }
  }
});
const WATCHED = { subtree: true, childList: true, characterData: true, attributeFilter: ["style"] };
around(Element.prototype, "attachShadow", (real, values) => {
  const shadow = real(...values);
  observer.observe(shadow, WATCHED);
  return shadow;
});
