// Keep the page current, without moving what the reader is looking at or dropping what they are typing.
"use strict";

const main = document.getElementById("main");
const stale = document.getElementById("stale");
let lastHeard = new Date();

function showLocalTimes(root) {
  for (const time of root.querySelectorAll("time")) {
    const moment = new Date(time.dateTime);
    if (!isNaN(moment)) time.textContent = moment.toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  }
}

const typedIn = (form) => [...form.querySelectorAll("textarea, input[type=number]")].filter((field) => field.value !== field.defaultValue);
const setAside = new Map(); // forms that went while they held words. A flow's other branch asks the same again

// What the reader is looking at: the elements that start in view, and then those that began above it, innermost first.
function landmarks() {
  const boxes = [...main.querySelectorAll("[id]")].filter((each) => each.offsetParent).map((each) => [each, each.getBoundingClientRect()]);
  const starting = boxes.filter(([, box]) => box.top >= 0 && box.top < innerHeight);
  const spanning = boxes.filter(([, box]) => box.top < 0 && box.bottom > 0).reverse();
  const inDiff = spanning.filter(([each]) => each.matches(".diff"));
  return [...inDiff, ...starting, ...spanning].map(([each, box]) => [each, box.top]);
}

function mayMorph(old, next) {
  if (old.matches?.("textarea, select, input:not([type=hidden])")) return false; // a field is the reader's
  if (!next.dataset?.from || !old.firstElementChild) return true;
  Object.assign(old.dataset, { from: next.dataset.from, version: next.dataset.version }); // its lines stay until the new ones come
  return false;
}

function update(fresh) {
  const wasAtEnd = scrollY > 0 && scrollY + innerHeight >= document.documentElement.scrollHeight - 40;
  const inView = landmarks();
  const begun = [...main.querySelectorAll("form")].filter((form) => typedIn(form).length && !form.isSending);
  const { anchorNode, anchorOffset, focusNode, focusOffset, isCollapsed } = getSelection();
  // An approval is of what the reader first saw, until they have been told that it has changed.
  for (const field of main.querySelectorAll("input[name=shown]")) field.firstShown ??= field.value;
  Idiomorph.morph(main, fresh, { callbacks: { beforeNodeMorphed: mayMorph, beforeAttributeUpdated: (name) => name !== "open" } });
  for (const [id, form] of setAside) {
    if (!document.getElementById(id)) continue;
    document.getElementById(id).replaceWith(form);
    setAside.delete(id);
  }
  for (const form of begun.filter((each) => !each.isConnected)) {
    setAside.set(form.id, form);
    say(`What you were writing about has changed, so this was not sent:\n${typedIn(form).map((field) => field.value).join("\n")}`, true);
  }
  if (!isCollapsed && anchorNode.isConnected && focusNode.isConnected && getSelection().isCollapsed) {
    getSelection().setBaseAndExtent(anchorNode, anchorOffset, focusNode, focusOffset); // moving a node drops it
  }
  const [anchor, top] = inView.find(([element]) => element.isConnected) ?? [];
  if (wasAtEnd && main.querySelector(".follows")) scrollTo(0, document.documentElement.scrollHeight);
  else if (anchor && scrollY > 0) scrollBy(0, anchor.getBoundingClientRect().top - top);
  main.querySelectorAll(".file[open]").forEach(loadDiff);
  if (visit.last?.matches("#main a.place")) markPlace(visit.last);
}

async function read(address, statuses = [200]) {
  const response = await fetch(address, { signal: AbortSignal.timeout(address.startsWith("/changes") ? 5000 : 60000) });
  if (!statuses.includes(response.status)) throw Object.assign(new Error(), { status: response.status });
  return response.text();
}

async function refresh() {
  try {
    if (!document.hidden && (await read(`/changes?page=${encodeURIComponent(decodeURIComponent(location.pathname))}`)) !== main.dataset.token) {
      const page = new DOMParser().parseFromString(await read(location.pathname + location.search, [200, 404]), "text/html");
      showLocalTimes(page);
      const server = () => main.dataset.token.split("-")[0];
      const before = server();
      update(page.getElementById("main"));
      if (server() !== before) dispatchEvent(new Event("restarted"));
      document.title = page.title;
    }
    lastHeard = new Date();
    stale.hidden = true;
  } catch (error) {
    const why =
      error.status === 401
        ? "the key has changed. Open the address that relay ui prints."
        : "the server does not answer. Start it with relay ui, and this page will recover.";
    const words = `Stale since ${lastHeard.toLocaleTimeString()}: ${why}`;
    if (stale.textContent !== words) stale.textContent = words;
    stale.hidden = false;
  }
  setTimeout(refresh, 1000);
}

document.addEventListener("click", async ({ target }) => {
  if (!target.matches(".copy")) return;
  await navigator.clipboard.writeText(target.previousElementSibling.textContent);
  target.textContent = "Copied";
  setTimeout(() => (target.textContent = "Copy"), 1500);
});

showLocalTimes(main);
refresh();
