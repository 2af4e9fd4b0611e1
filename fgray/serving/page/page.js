// Text from users and from the corpus enters the page only as text nodes.

const VERDICTS = {
  machine: "Machine-written", human: "Not flagged", abstain: "No verdict",
  supported: "Supported", refuted: "Refuted", not_enough: "Not enough evidence",
};
const byId = (id) => document.getElementById(id);
let serving = [];

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

const badge = (verdict) => element("span", `badge ${verdict}`, VERDICTS[verdict]);
const cited = (fact) => element("p", "", fact.text, " ", element("cite", "", `Article ${fact.document_id}`));

async function post(route, body, signal) {
  const key = byId("key").value.trim();
  const headers = { "content-type": "application/json", ...(key && { authorization: `Bearer ${key}` }) };
  const response = await fetch(`v1/${route}`, { method: "POST", headers, body: JSON.stringify(body), signal });
  if (response.ok) return response;
  if (response.status === 401) throw new Error("Enter this server's API key above.");
  const { detail } = await response.json().catch(() => ({}));
  throw new Error(Array.isArray(detail) ? detail[0].msg : detail ?? `The server failed (${response.status}).`);
}

async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", chunk; !(chunk = await reader.read()).done; ) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
}

// Runs `work` in a route's card. It fills the result, and gives the line that stays above it.
async function fill(route, waiting, signal, work) {
  if (!serving.includes(route)) return;
  const [status, result] = byId(route).querySelectorAll("[role=status], .result");
  const say = (className, ...content) => Object.assign(status, { className }).replaceChildren(...content);
  result.replaceChildren();
  say("note waiting", waiting);
  try {
    say("", ...(await work(result)));
  } catch (error) {
    if (signal.reason === "replaced") return;
    if (signal.aborted) say("note", "Stopped.");
    else say("error", error instanceof TypeError ? "The server cannot be reached." : error.message);
  }
}

const ask = (route, waiting, text, signal, show) =>
  fill(route, waiting, signal, async (result) => {
    const { results } = await (await post(route, { texts: [text] }, signal)).json();
    return show(results[0], result, text);
  });

function showVerdict({ verdict, reason, spans }, result, text) {
  if (spans.length) {
    const characters = [...text]; // the offsets count code points
    const shown = Object.assign(element("p", "text"), { tabIndex: 0 });
    let at = 0;
    for (const { start, end } of spans) {
      const marked = characters.slice(Math.max(at, start), end).join("");
      shown.append(characters.slice(at, start).join(""), element("mark", "", marked));
      at = Math.max(at, end);
    }
    shown.append(characters.slice(at).join(""));
    result.append(shown);
  }
  const caveat = verdict === "human" ? "That is no proof that a person wrote it." : "This says nothing of whether it is true.";
  if (verdict !== "abstain") result.append(element("p", "note", caveat));
  return [badge(verdict), ` ${reason[0].toUpperCase()}${reason.slice(1)}.`];
}

function showClaims({ verdict, sentences }, result) {
  if (!sentences.length) return ["No sentence makes a claim that can be checked."];
  const row = ({ text, verdict, evidence }) => {
    const found = evidence.length ? evidence.map(cited) : [element("p", "note", "No article bears on it.")];
    return element("li", "claim", element("p", "", badge(verdict), " ", text), element("div", "", ...found));
  };
  result.append(element("ul", "", ...sentences.map(row)));
  const supported = sentences.filter((each) => each.verdict === "supported").length;
  return [badge(verdict), ` Claims supported: ${supported} of ${sentences.length}.`];
}

function showFacts({ facts }, result) {
  result.append(element("ul", "", ...facts.map((fact) => element("li", "", cited(fact)))));
  return facts.length ? [] : ["No article shares a word with the claim."];
}

const write = (claim, signal) =>
  fill("generate", "Writing…", signal, async (result) => {
    const shown = result.appendChild(element("p", "text"));
    for await (const line of events(await post("generate", { texts: [claim], stream: true }, signal))) {
      if (line.event === "passage") shown.append(line.text);
      if (line.event === "article") return [`Written by ${line.model}, and watermarked. It is not news.`];
    }
    throw new Error("The writing broke off. Try again.");
  });

function wire(name, start) {
  const field = byId(name), stop = field.form.querySelector(".plain");
  let running;
  field.addEventListener("input", () => field.setCustomValidity(""));
  field.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) field.form.requestSubmit();
  });
  stop?.addEventListener("click", () => { running.abort(); field.focus(); });
  field.form.addEventListener("submit", async (event) => {
    event.preventDefault();
    field.setCustomValidity(field.value.trim() ? "" : "Enter some text first.");
    if (!field.reportValidity()) return;
    running?.abort("replaced");
    const own = (running = new AbortController());
    stop?.toggleAttribute("hidden", false);
    await Promise.all(start(field.value, own.signal));
    if (own === running) stop?.toggleAttribute("hidden", true);
  });
}

function showView() {
  const links = [...document.querySelectorAll("nav a[href^='#']:not([hidden])")];
  const chosen = links.find((link) => link.hash === location.hash) ?? links[0];
  for (const link of links) link.ariaCurrent = link === chosen ? "page" : null;
  for (const view of document.querySelectorAll("[data-view]")) view.hidden = `#${view.dataset.view}` !== chosen?.hash;
}

wire("article", (text, signal) => [
  ask("detect", "Reading…", text, signal, showVerdict),
  ask("check", "Looking for evidence…", text, signal, showClaims),
]);
wire("claim", (claim, signal) => [ask("retrieve", "Searching…", claim, signal, showFacts), write(claim, signal)]);
addEventListener("hashchange", showView);

try {
  const health = await (await fetch("healthz")).json();
  serving = health.serving;
  byId("key-row").hidden = !health.needs_key;
  for (const route of serving) byId(route)?.toggleAttribute("hidden", false);
  for (const view of document.querySelectorAll("[data-view]")) {
    document.querySelector(`nav [href='#${view.dataset.view}']`).hidden = !view.querySelector("article:not([hidden])");
  }
  if (serving.includes("generate")) document.querySelector("#claim-form button").textContent = "Write a synthetic article";
  showView();
} catch {
  Object.assign(byId("server"), { hidden: false, textContent: "The server cannot be reached. Reload to try again." });
}
