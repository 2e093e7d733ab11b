// Comments on lines gather in the tray, outside the part of the page that is redrawn. They outlast a reload.
"use strict";

function keepComments(tray) {
  const key = `comments ${tray.elements.slug.value}`;
  const list = tray.querySelector("ol");
  const presentHead = () => document.getElementById("change").dataset.head;
  const comments = () => [...list.querySelectorAll("textarea")].filter((each) => each.value.trim()).map((each) => [each.dataset.place, each.value]);
  const kept = JSON.parse(sessionStorage.getItem(key) ?? "{}");
  let head = kept.head; // the commit that the comments are about
  const save = () => sessionStorage.setItem(key, JSON.stringify({ head, text: tray.elements.text.value, comments: comments() }));

  function addField(place, value) {
    const label = Object.assign(document.createElement("label"), { textContent: place });
    const field = label.appendChild(Object.assign(document.createElement("textarea"), { value }));
    field.dataset.place = place;
    list.appendChild(document.createElement("li")).append(label);
    tray.querySelector("details").open = true;
    return field;
  }

  tray.elements.text.value = kept.text ?? "";
  for (const [place, value] of kept.comments ?? []) addField(place, value);
  tray.ownFields = () => ({
    text: [tray.elements.text.value, ...comments().map(([place, value]) => `At ${place}: ${value}`)].filter(Boolean).join("\n\n"),
    head: head ?? presentHead(),
  });
  tray.addEventListener("input", save);
  tray.addEventListener("refused", () => {
    head = undefined;
    save();
  });
  tray.addEventListener("reset", () => {
    head = undefined;
    list.replaceChildren();
    sessionStorage.removeItem(key);
  });
  document.addEventListener("click", ({ target }) => {
    if (!target.matches(".diff button") || !document.body.classList.contains("can-act")) return;
    head ??= presentHead();
    const place = `${target.closest("[data-path]").dataset.path}:${target.textContent}${target.closest(".removed") ? " (a removed line)" : ""}`;
    addField(place, "").focus({ preventScroll: true });
  });
}

document.querySelectorAll("#tray").forEach(keepComments);
