// Move about a change: load a folded file, and jump to a place in the diff by a link or a key.
"use strict";

async function loadDiff(file) {
  const body = file.querySelector(":scope > [data-from]");
  if (!body) return;
  const { from, version } = body.dataset;
  if (body.dataset.loaded !== version) {
    body.dataset.loaded = version;
    body.loading = read(from).then(
      (html) => {
        if (body.dataset.loaded !== version) return;
        const below = body.getBoundingClientRect().bottom;
        body.innerHTML = html;
        if (below < 0) scrollBy(0, body.getBoundingClientRect().bottom - below);
      },
      () => {
        body.textContent = "It could not be loaded. Fold it and try again.";
        delete body.dataset.loaded;
      },
    );
  }
  await body.loading;
}

// Mark the lines that a link leads to, and return them.
function markPlace(link) {
  const { first, last } = link.dataset;
  const all = document.getElementById(link.hash.slice(1))?.querySelectorAll("[data-line]") ?? [];
  const lines = [...all].filter(({ dataset }) => +dataset.line >= +first && +dataset.line <= +last);
  for (const line of document.querySelectorAll(".visited")) line.classList.remove("visited");
  for (const line of lines) line.classList.add("visited");
  return lines;
}

async function visit(link) {
  const file = document.getElementById(link.hash.slice(1));
  if (!file) return say("That file is not in the diff.");
  file.open = true;
  await loadDiff(file);
  const lines = markPlace(link);
  (lines[0] ?? file).scrollIntoView({ block: lines.length ? "center" : "start" });
  visit.last = link;
}

document.addEventListener("toggle", ({ target }) => target.open && loadDiff(target), true);

document.addEventListener("click", (event) => {
  if (!event.target.matches("a.place")) return;
  event.preventDefault();
  visit(event.target);
});

document.addEventListener("keydown", ({ key, target, ctrlKey, metaKey, altKey }) => {
  if (ctrlKey || metaKey || altKey || target.matches("textarea, input, select")) return;
  const section = { t: "brief", v: "proof", f: "findings", d: "change" }[key];
  if (section) document.getElementById(section)?.scrollIntoView();
  const places = [...document.querySelectorAll("#brief a.place")];
  const now = places.indexOf(visit.last);
  if (key === "n" && places.length) visit(places[(now + 1) % places.length]);
  if (key === "p" && places.length) visit(places.at(Math.max(now, 0) - 1));
});
