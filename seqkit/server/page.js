// What every panel builds on. A task's script defines `panel(model)`, where `model` is the reply
// of GET /model, and returns the panel's elements.

const $ = (selector) => document.querySelector(selector);
const DRAWN = ["svg", "path", "line", "text"];

// Text only ever enters the page as text nodes, never as markup.
function element(tag, attributes = {}, ...children) {
  const node = DRAWN.includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat());
  return node;
}

const field = (text, input) => element("label", {}, text, input);
const number = (value) => value.toLocaleString("en", { maximumSignificantDigits: 6 });

function say(text, isError = false) {
  $("#message").textContent = text;
  $("#message").className = isError ? "error" : "";
}

async function call(path, body) {
  const key = $("#key input").value.trim();
  const isFile = body instanceof Blob;
  const headers = { "Content-Type": isFile ? "application/octet-stream" : "application/json" };
  if (key) headers.Authorization = `Bearer ${key.replace(/[^ -~]/g, "?")}`;
  const request = { method: body ? "POST" : "GET", headers, body: isFile ? body : JSON.stringify(body) };
  const response = await fetch(path, request).catch(() => {
    throw new Error("The server does not answer. It may have been stopped.");
  });
  if (response.status === 401) {
    $("#key").hidden = false;
    throw new Error(key ? "That key is not right." : "This server needs an API key.");
  }
  const reply = await response.json().catch(() => ({ error: `The server answered ${response.status}.` }));
  if (!response.ok) throw new Error(reply.error);
  $("#about").textContent = $("#about").textContent.replace(/version .*$/, `version ${reply.version}`);
  return reply;
}

const upload = (file) => call(`files?${new URLSearchParams({ name: file.name })}`, file);

let latest = null;

// Show the elements that `work` gives, unless a newer request has begun since.
async function show(work) {
  const request = (latest = { work });
  const slow = setTimeout(() => latest === request && say("Waiting for the server…"), 400);
  try {
    const elements = await work();
    if (latest !== request) return;
    $("#results").replaceChildren(...elements);
    say("");
  } catch (error) {
    if (latest !== request) return;
    $("#results").replaceChildren();
    say(error.message, true);
  } finally {
    clearTimeout(slow);
  }
}

function filePicker(text, accept, chosen) {
  const take = (files) => files.length && chosen([...files]);
  const input = element("input", { type: "file", accept, onchange: () => take(input.files) });
  // The whole page takes a drop, or else the browser would leave it to open the file.
  document.addEventListener("dragover", (event) => event.preventDefault());
  document.addEventListener("drop", (event) => {
    event.preventDefault();
    take(event.dataTransfer.files);
  });
  document.addEventListener("paste", (event) => take(event.clipboardData.files));
  return element("label", { class: "drop" }, text, input);
}

// Offsets count characters, as Python does.
function marked(text, marks) {
  const characters = [...text];
  let done = 0;
  const stretches = marks.flatMap(({ start, end, strength, label }) => {
    const before = characters.slice(done, start).join("");
    done = end;
    const style = `background: rgb(255 200 40 / ${0.15 + 0.55 * strength})`;
    const tag = label ? element("small", {}, label) : [];
    return [before, element("mark", { style }, characters.slice(start, end).join(""), tag)];
  });
  return [...stretches, characters.slice(done).join("")];
}

function heading({ input, explanation = [] }) {
  const most = Math.max(0, ...explanation.map((each) => each.weight));
  const strong = explanation.filter((each) => each.weight > most / 3 && most > 0);
  return element("h2", {}, marked(String(input), strong.map((each) => ({ ...each, strength: each.weight / most }))));
}

// A result, by its shape.
function answer(result, input = result.input) {
  if (result.error) return [element("p", { class: "error" }, `There is no answer: ${result.error}.`)];
  if (result.spans) return [element("p", {}, marked(input, result.spans.map((span) => ({ ...span, strength: 0.5 }))))];
  if ("value" in result) {
    return [element("p", {}, `${number(result.value)}, likely from ${number(result.lower)} to ${number(result.upper)}`)];
  }
  if (Array.isArray(result.top)) {
    const chosen = result.labels ? [element("p", {}, result.labels.join(", ") || "No label applies.")] : [];
    return [...chosen, ...result.top.map(({ label, output, probability }) => element("div", { class: "rank" },
      element("span", {}, String(label ?? output)),
      element("progress", { value: probability }),
      element("span", {}, `${(100 * probability).toFixed(1)}%`)))];
  }
  const parts = Object.entries(result).filter(([name]) => name !== "input");
  if (parts.every(([, part]) => part?.constructor === Object)) {
    return parts.flatMap(([name, part]) => [element("small", {}, name), ...answer(part, input)]);
  }
  return [element("pre", {}, JSON.stringify(Object.fromEntries(parts), null, 2))];
}

const sections = (results) => results.map((result) => element("section", {}, heading(result), answer(result)));

function start() {
  const open = () => show(async () => {
    const model = await call("model");
    $("#about").textContent = `${model.task}, version ${model.version}`;
    $("#panel").replaceChildren(...panel(model));
    return [];
  });
  $("#key input").addEventListener("input", () => show(latest.work));
  open();
}
