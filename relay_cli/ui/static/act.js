// Send the page's forms. The secret that allows this stays in the tab: see ui/access.py.
"use strict";

const said = document.getElementById("said");
const tabs = new BroadcastChannel("relay");

function say(words, isError) {
  said.firstElementChild.textContent = words;
  Object.assign(said, { className: isError ? "bad" : "good", hidden: !words });
  clearTimeout(say.timer);
  if (!isError) say.timer = setTimeout(() => say(""), 6000);
}
said.lastElementChild.onclick = () => say("");
addEventListener("keydown", ({ key }) => key === "Escape" && say(""));

async function post(address, fields, secret = sessionStorage.getItem("secret")) {
  const request = { method: "POST", headers: { "x-relay-secret": secret ?? "" }, body: JSON.stringify(fields) };
  const response = await fetch(address, request).catch(() => Promise.reject(new Error("The server does not answer. Try again when it is back.")));
  const text = await response.text();
  if (!response.ok) throw Object.assign(new Error(text), { status: response.status });
  return text;
}

// A secret dies with its server, so a tab keeps one only while the server knows it.
async function trySecret(secret) {
  try {
    await post("/may-act", {}, secret);
    sessionStorage.setItem("secret", secret);
    document.body.classList.add("can-act");
    catchUp();
  } catch (error) {
    if (!error.status || sessionStorage.getItem("secret") !== secret) return;
    sessionStorage.removeItem("secret");
    document.body.classList.remove("can-act");
  }
}

// A tab with no secret asks the open ones, which only pages of this very origin can hear.
async function findSecret() {
  if (sessionStorage.getItem("secret")) await trySecret(sessionStorage.getItem("secret"));
  if (!sessionStorage.getItem("secret")) tabs.postMessage("");
}

function shareSecret() {
  if (sessionStorage.getItem("secret")) tabs.postMessage(sessionStorage.getItem("secret"));
}

function takeCode() {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (!code) return;
  history.replaceState(null, "", location.pathname + location.search);
  post("/unlock", { code }).then(trySecret).then(shareSecret, (error) => say(error.message, true));
}

function catchUp() {
  if (!document.getElementById("catch-up") || !sessionStorage.getItem("secret")) return;
  post("/act/catch-up", { once: crypto.randomUUID() }).catch(() => {}); // the page says what was last seen
}

tabs.onmessage = ({ data }) => (data ? data !== sessionStorage.getItem("secret") && trySecret(data) : shareSecret());
addEventListener("hashchange", takeCode);
addEventListener("restarted", findSecret);
addEventListener("focus", catchUp);
findSecret();
takeCode();

function fieldsOf(form, submitter) {
  const fields = Object.fromEntries(new FormData(form, submitter));
  for (const list of form.querySelectorAll("select[multiple]")) fields[list.name] = JSON.stringify([...list.selectedOptions].map((each) => each.value));
  if (form.elements.shown?.firstShown) fields.shown = form.elements.shown.firstShown;
  return { ...fields, ...form.ownFields?.() };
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
    form.once = undefined;
  } catch (error) {
    say(error.message, true);
    if (error.status === 403) findSecret();
    if (error.status === 409) form.dispatchEvent(new Event("refused"));
  }
  delete form.elements.shown?.firstShown;
  form.isSending = false;
});
