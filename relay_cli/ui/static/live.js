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

const holdsTyping = (node) => [...(node.querySelectorAll?.("textarea") ?? [])].some((field) => field.value);

function update(fresh) {
  const wasAtEnd = scrollY > 0 && scrollY + innerHeight >= document.documentElement.scrollHeight - 40;
  const inView = [...main.querySelectorAll("[id]")]
    .map((element) => [element, element.getBoundingClientRect().top])
    .filter(([element, top]) => top >= 0 && top < innerHeight && element.offsetParent);
  const { anchorNode, anchorOffset, focusNode, focusOffset, isCollapsed } = getSelection();
  // An approval is of what the reader first saw, until they have been told that it has changed.
  for (const field of main.querySelectorAll("input[name=shown]")) field.firstShown ??= field.value;
  Idiomorph.morph(main, fresh, {
    callbacks: {
      // A field is the reader's, and so is a diff that they have loaded: its id changes when the file does.
      beforeNodeMorphed: (old, next) => !(old.matches?.("textarea, select, input:not([type=hidden])") || (old.dataset?.loaded && old.id === next.id)),
      beforeNodeRemoved: (old) => !holdsTyping(old),
      beforeAttributeUpdated: (name) => name !== "open",
    },
  });
  if (!isCollapsed && anchorNode.isConnected && focusNode.isConnected && getSelection().isCollapsed) {
    getSelection().setBaseAndExtent(anchorNode, anchorOffset, focusNode, focusOffset); // moving a node drops it
  }
  const [anchor, top] = inView.find(([element]) => element.isConnected) ?? [];
  if (wasAtEnd && main.querySelector(".follows")) scrollTo(0, document.documentElement.scrollHeight);
  else if (anchor && scrollY > 0) scrollBy(0, anchor.getBoundingClientRect().top - top);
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
      update(page.getElementById("main"));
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

// A file of a large diff is fetched when it is unfolded.
document.addEventListener(
  "toggle",
  async ({ target }) => {
    const body = target.open && target.querySelector(":scope > [data-from]:not([data-loaded])");
    if (!body) return;
    body.innerHTML = await read(body.dataset.from).catch(() => "It could not be loaded. Fold it and try again.");
    if (body.firstElementChild) body.dataset.loaded = "yes";
  },
  true,
);

document.addEventListener("click", async ({ target }) => {
  if (!target.matches(".copy")) return;
  await navigator.clipboard.writeText(target.previousElementSibling.textContent);
  target.textContent = "Copied";
  setTimeout(() => (target.textContent = "Copy"), 1500);
});

showLocalTimes(main);
refresh();
