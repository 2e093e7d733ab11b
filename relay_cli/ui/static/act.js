// Send the page's forms. The secret that allows this stays in the tab: see ui/access.py.
"use strict";

const said = document.getElementById("said");
const tray = document.getElementById("tray");
const tabs = new BroadcastChannel("relay");

function say(words, isError) {
  Object.assign(said, { textContent: words, className: isError ? "bad" : "good", hidden: false });
  clearTimeout(say.timer);
  if (!isError) say.timer = setTimeout(() => (said.hidden = true), 6000);
}

function unlock(secret) {
  if (!secret) return;
  sessionStorage.setItem("secret", secret);
  document.body.classList.add("can-act");
}

async function post(address, fields) {
  const headers = { "x-relay-secret": sessionStorage.getItem("secret") ?? "" };
  const response = await fetch(address, { method: "POST", headers, body: JSON.stringify(fields) });
  const text = await response.text();
  if (!response.ok) throw new Error(text);
  return text;
}

function takeCode() {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (!code) return;
  history.replaceState(null, "", location.pathname + location.search);
  post("/unlock", { code }).then(unlock, (error) => say(error.message, true));
}

// A new tab asks the open ones, which only pages of this very origin can hear.
tabs.onmessage = ({ data }) => (data ? unlock(data) : sessionStorage.getItem("secret") && tabs.postMessage(sessionStorage.getItem("secret")));
if (sessionStorage.getItem("secret")) unlock(sessionStorage.getItem("secret"));
else tabs.postMessage("");
addEventListener("hashchange", takeCode);
takeCode();

function fieldsOf(form, submitter) {
  const data = new FormData(form, submitter);
  const fields = Object.fromEntries([...data.keys()].map((name) => [name, data.getAll(name).filter(Boolean).join(",")]));
  if (form.elements.shown?.firstShown) fields.shown = form.elements.shown.firstShown;
  if (form !== tray) return fields;
  const comments = [...form.querySelectorAll("li textarea")].filter((each) => each.value.trim());
  const text = [fields.text, ...comments.map((each) => `At ${each.dataset.place}: ${each.value}`)].filter(Boolean).join("\n\n");
  return { ...fields, text, head: form.dataset.head ?? document.getElementById("change").dataset.head };
}

document.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  if (form.isSending) return;
  form.isSending = true;
  form.once ??= crypto.randomUUID(); // kept until it succeeds, so that sending again after a lost answer does nothing twice
  try {
    say(await post(`/act/${form.dataset.act}`, { ...fieldsOf(form, event.submitter), once: form.once }));
    form.reset();
    form.querySelector("ol")?.replaceChildren();
    form.once = undefined;
  } catch (error) {
    say(error.message, true);
  }
  delete form.dataset.head;
  delete form.elements.shown?.firstShown;
  form.isSending = false;
});

// Comments on lines gather in the tray, outside the part of the page that is redrawn.
document.addEventListener("click", ({ target }) => {
  if (!target.matches(".diff button") || !document.body.classList.contains("can-act")) return;
  const place = `${target.closest("[data-path]").dataset.path}:${target.textContent}${target.closest(".removed") ? " (a removed line)" : ""}`;
  const label = Object.assign(document.createElement("label"), { textContent: place });
  const field = label.appendChild(document.createElement("textarea"));
  field.dataset.place = place;
  tray.dataset.head ??= document.getElementById("change").dataset.head;
  tray.querySelector("ol").appendChild(document.createElement("li")).append(label);
  tray.querySelector("details").open = true;
  field.focus({ preventScroll: true });
});
