// Keep the page current. Only the nodes that differ are touched, so scroll, selection and focus stay where they are.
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

function isSameKind(one, other) {
  return one.nodeName === other.nodeName && one.id === other.id;
}

function update(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue; // what is unfolded is the reader's choice
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  // A child that is still there is kept in place, and the others are fitted around it.
  const spare = [...old.childNodes];
  const wanted = [...fresh.childNodes];
  const claim = (child, fits) => {
    const place = spare.findIndex((candidate) => fits(candidate, child));
    return place < 0 ? null : spare.splice(place, 1)[0];
  };
  const isSettled = (one, other) => one.nodeType === Node.ELEMENT_NODE && (one.id ? isSameKind(one, other) : one.isEqualNode(other));
  const matches = wanted.map((child) => claim(child, isSettled));
  wanted.forEach((child, place) => (matches[place] ??= claim(child, isSameKind)));
  spare.forEach((child) => child.remove());
  const selection = getSelection();
  let next = old.firstChild;
  wanted.forEach((child, place) => {
    const node = matches[place] ?? child;
    const isInUse = node.contains(selection.anchorNode) || node.contains(document.activeElement);
    if (node === next || isInUse) next = node.nextSibling; // moving it would drop the selection, so the others move
    else old.insertBefore(node, next);
    if (node !== child) update(node, child);
  });
}

async function read(address, statuses) {
  const response = await fetch(address, { signal: AbortSignal.timeout(5000) });
  if (!statuses.includes(response.status)) throw new Error(response.statusText);
  return response.text();
}

async function refresh() {
  try {
    if (!document.hidden && (await read("/changes", [200])) !== main.dataset.token) {
      const page = new DOMParser().parseFromString(await read(location.href, [200, 404]), "text/html");
      showLocalTimes(page);
      update(main, page.getElementById("main"));
      document.title = page.title;
    }
    lastHeard = new Date();
    stale.hidden = true;
  } catch {
    const words = `Stale since ${lastHeard.toLocaleTimeString()}: the server does not answer. Start it with relay ui, and this page will recover.`;
    if (stale.textContent !== words) stale.textContent = words;
    stale.hidden = false;
  }
  setTimeout(refresh, 1000);
}

showLocalTimes(main);
refresh();
