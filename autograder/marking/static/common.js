// Talking to the server, and telling the TA how it went.

export const $ = (selector, within = document) => within.querySelector(selector);
export const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];
export const showPoints = (value) => String(Math.round(value * 100) / 100);

const tab = crypto.getRandomValues(new Uint32Array(2)).join("-");
const PATIENCE = { decide: 600_000, progress: 120_000, queue: 120_000 }; // milliseconds

export async function post(route, body = {}) {
  let response, reply;
  try {
    response = await fetch(route, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ tab, ...body }),
      signal: AbortSignal.timeout(PATIENCE[route] ?? 30_000),
      keepalive: route === "hold",
    });
    reply = await response.json();
  } catch {
    throw new Error("The server could not be reached.");
  }
  if (!response.ok) throw Object.assign(new Error(reply.error), { ...reply, stale: response.status === 409 });
  if ("queue" in reply) Object.assign($("#queue-size"), { textContent: reply.queue, hidden: !reply.queue });
  return reply;
}

export function toast(text, isHint = false) {
  Object.assign($("#toast"), { textContent: text, className: isHint ? "hint" : "" });
}

export function alarm(text) {
  Object.assign($("#alert"), { textContent: text, hidden: !text });
  if (text) toast("");
}

let busy = false;
export const isBusy = () => busy;

// One action at a time: a key pressed meanwhile would fall on an answer that the TA has not seen.
export async function act(action, failed = (error) => alarm(error.message)) {
  if (busy) return;
  busy = true;
  document.body.ariaBusy = "true";
  const slow = setTimeout(() => (document.body.classList.add("slow"), toast("Working…", true)), 400);
  try {
    await action();
  } catch (error) {
    await failed(error);
  } finally {
    clearTimeout(slow);
    document.body.classList.remove("slow");
    if ($("#toast").textContent === "Working…") toast("");
    document.body.ariaBusy = "false";
    busy = false;
  }
}

export function showMain(name) {
  for (const each of ["desk", "view"]) $(`#${each}`).hidden = $(`#${each}-keys`).hidden = each !== name;
  alarm("");
}
