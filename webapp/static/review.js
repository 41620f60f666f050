// The review screen: moving between pages without a reload, by keys too, and following the frame.
"use strict";

(() => {
  const bench = document.getElementById("bench");
  const byId = (id) => document.getElementById(id);
  const current = () => bench.querySelector("[data-page]").dataset;
  const frame = () => bench.querySelector("iframe.replay");
  const unsaved = new Map();
  let latest = 0;
  let moving = false;
  let timer;

  function replacePart(id, page) {
    const [part, fresh] = [byId(id), page.getElementById(id)];
    if (part.innerHTML === fresh.innerHTML) return;
    const focused = part.contains(document.activeElement) && document.activeElement;
    const scrolled = part.querySelector("ol")?.scrollTop;
    part.replaceChildren(...fresh.childNodes);
    if (scrolled) part.querySelector("ol")?.scrollTo(0, scrolled);
    if (!focused) return;
    const alike = [...part.querySelectorAll(focused.localName)].find((each) => each.textContent === focused.textContent);
    (alike ?? part.querySelector("a"))?.focus({ preventScroll: true });
  }

  function revealRow() {
    const row = bench.querySelector("#page-list ol [aria-current]");
    if (!row) return;
    const list = row.closest("ol");
    const [inner, outer] = [row.getBoundingClientRect(), list.getBoundingClientRect()];
    list.scrollTop += Math.min(inner.top - outer.top, 0) + Math.max(inner.bottom - outer.bottom, 0);
  }

  async function show(address, { byHand }) {
    const turn = ++latest;
    moving = byHand;
    let page;
    try {
      const response = await fetch(address, { headers: byHand ? {} : { "X-Refresh": "1" } });
      page = new DOMParser().parseFromString(await response.text(), "text/html");
    } catch {
      page = null;
    }
    if (turn !== latest) return;
    moving = false;
    if (!page?.getElementById("bench")) {
      // The ordinary way shows what is wrong.
      if (byHand) location.assign(address);
      return;
    }
    const isAnother = page.querySelector("[data-page]").dataset.page !== current().page;
    if (byId("page-note")) unsaved.set(current().page, byId("page-note").value);
    for (const id of ["page-list", "stage-bar", "findings", "all-gaps"]) replacePart(id, page);
    if (isAnother || byHand) replacePart("notes", page);
    if (byId("page-note") && (isAnother || byHand)) byId("page-note").value = unsaved.get(current().page) ?? "";
    if (byHand) byId("pane").replaceChildren(...page.getElementById("pane").childNodes);
    if (isAnother) revealRow();
    history[byHand ? "pushState" : "replaceState"](null, "", current().place);
  }

  bench.addEventListener("click", (event) => {
    const link = event.target.closest("a[data-stay]");
    if (!link || event.button || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    clearTimeout(timer);
    show(link.href, { byHand: true });
    bench.scrollIntoView();
  });

  addEventListener("popstate", () => {
    if (location.search !== new URL(current().place, location).search) location.reload();
  });

  const keys = byId("keys");
  keys.parentElement.hidden = false;
  keys.checked = localStorage.getItem("review keys") !== "off";
  keys.addEventListener("change", () => localStorage.setItem("review keys", keys.checked ? "on" : "off"));
  addEventListener("keydown", (event) => {
    const rel = { n: "next", p: "prev" }[event.key?.toLowerCase()];
    const typing = event.target.closest?.("input:not(#keys), textarea, select, dialog");
    if (rel && keys.checked && !typing && !event.ctrlKey && !event.metaKey && !event.altKey) {
      bench.querySelector(`.steps [rel=${rel}]`)?.click();
    }
  });

  // An archived script can forge these messages, so they change only what is shown.
  addEventListener("message", ({ source, origin, data }) => {
    if (moving || source !== frame()?.contentWindow || origin !== bench.dataset.replayOrigin) return;
    if (!["page", "fetch"].includes(data?.harvestry) || typeof data.url !== "string") return;
    if (!/^https?:\/\//i.test(data.url) || data.url.length > 8000) return;
    const address = new URL(current().place, location);
    address.searchParams.set("url", data.url.split("#")[0]);
    clearTimeout(timer);
    timer = setTimeout(async () => {
      const turn = latest + 1;
      await show(address, { byHand: false });
      if (turn !== latest) return;
      if (data.harvestry === "fetch") byId("findings").querySelector(".buttons")?.classList.add("offered");
      if (data.harvestry === "fetch") byId("findings").scrollIntoView({ block: "nearest" });
      // What the page's scripts miss is known a little later.
      else timer = setTimeout(() => show(address, { byHand: false }), 2500);
    }, 200);
  });

  // So that a refresh keeps to this page, whatever becomes of the order.
  history.replaceState(null, "", current().place.split("#")[0] + location.hash);
  revealRow();
})();
