// Marking one question: the answer on show, and the mark being made for it.

import { $, $$, act, alarm, post, showMain, showPoints, toast } from "./common.js";

export let card = null; // as the server sent it
let chosen = new Set();
let together = false;
let shuffled = localStorage.shuffled === "true";
let touched = false;
let holding = false; // whether the server should keep this answer from the other TAs
let refused = false; // after a stale write, Enter does nothing until the TA has dismissed the warning
let picked = -1; // among the comments on offer
let filter = "";
const drafts = new Map(); // of answers that were left unsaved
const trail = []; // the answers seen before this one
const [points, comment] = [$("#points"), $("#comment")];

const here = () => ({ question: card.question, key: card.key, shuffled });
const draft = () => ({ chosen: [...chosen], points: points.value, comment: comment.value });
const label = (each) => `${each.question} ${each.key}`;
export const hasUnsaved = () => touched || drafts.size > 0;

function draw() {
  for (const button of $$("#items .item")) button.ariaPressed = chosen.has(button.dataset.id);
  $("#nothing").ariaPressed = !chosen.size && points.value === "0";
  const sum = card.items.filter((item) => chosen.has(item.id)).reduce((all, item) => all + item.points, 0);
  points.placeholder = chosen.size ? showPoints(Math.max(0, Math.min(sum, card.points))) : "–";
  const others = card.key ? card.seen.length - 1 : 0;
  Object.assign($("#together"), { hidden: !others, ariaPressed: together });
  $("#together span").textContent = `Also for ${others} exact duplicate${others === 1 ? "" : "s"}`;
  $('[data-key="o"] span').textContent = shuffled ? "Order: shuffled" : "Order: like answers";
}

function offered() {
  const words = filter.toLowerCase().split(/\s+/);
  return card.comments.filter(([text]) => words.every((word) => text.toLowerCase().includes(word)));
}

function drawComments() {
  const options = offered().map(([text, html], index) => {
    const option = Object.assign(document.createElement("div"), { innerHTML: html, role: "option" });
    option.ariaSelected = index === picked;
    option.onclick = () => useComment(index);
    return option;
  });
  const shown = options.slice(Math.max(0, picked - 5), Math.max(6, picked + 1));
  $("#bank").replaceChildren(...shown);
}

let previewing;
function drawPreview() {
  clearTimeout(previewing);
  const text = comment.value;
  const known = card.comments.find(([each]) => each === text);
  const show = (html) => comment.value === text && Object.assign($("#preview"), { innerHTML: html, hidden: !html || picked >= 0 });
  if (known || !text.trim()) return show(known?.[1] ?? "");
  previewing = setTimeout(() => post("preview", { text }).then((reply) => show(reply.html), () => {}), 200);
}

function useComment(index) {
  picked = index;
  comment.value = index < 0 ? filter : offered()[index][0];
  touched = true;
  drawComments();
  drawPreview();
}

// Say whether the arrow was used. Within a comment of several lines, it moves the caret instead.
export function stepComment(step) {
  const to = picked + step;
  if ((picked < 0 && comment.value.includes("\n")) || to < -1 || to >= offered().length) return false;
  useComment(to);
  return true;
}

function drawItems() {
  const buttons = card.items.map((item, index) => {
    const button = Object.assign(document.createElement("button"), { type: "button", className: "item" });
    const worth = `${item.points > 0 ? "+" : ""}${showPoints(item.points)}`;
    button.innerHTML = `<kbd>${index < 9 ? index + 1 : "·"}</kbd><span>${item.html}</span><b>${worth}</b>`;
    button.dataset.id = item.id;
    button.onclick = () => toggle(index);
    return button;
  });
  $("#items").replaceChildren(...buttons);
}

function show(next, { remember = true, start = null } = {}) {
  if (card?.key && touched) drafts.set(label(card), draft());
  if (remember && card?.key && label(card) !== label(next)) trail.push({ question: card.question, key: card.key });
  if (next.brief !== card?.brief) $("#brief").innerHTML = next.brief;
  card = next;
  start ??= drafts.get(label(card));
  drafts.delete(label(card));
  touched = Boolean(start);
  start ??= card.draft ?? { chosen: [], points: "", comment: "" };
  chosen = new Set(start.chosen.filter((id) => card.items.some((item) => item.id === id)));
  [points.value, comment.value] = [start.points, start.comment];
  [together, refused, picked, filter] = [card.together, false, -1, ""];
  $("#questions").value = card.question;
  $("#answer").innerHTML = card.html;
  $("#whose").textContent = card.key ? `Student ${card.key.slice(0, 4)}` : "";
  $("#count").textContent = `${card.marked} of ${card.total} marked`;
  Object.assign($("#bar"), { max: card.total || 1, value: card.marked });
  $("#out-of").textContent = `/ ${showPoints(card.points)}`;
  $("#mark").disabled = !card.key;
  showOpenBy(card.open_by);
  drawItems();
  draw();
  drawComments();
  drawPreview();
  resume();
  $("#answer-pane").scrollTop = 0;
}

export const letGo = () => (holding = false);

function resume() {
  holding = true;
  showMain("desk");
  history.replaceState(null, "", `#${encodeURIComponent(card.question)}`);
  $("#answer-pane").focus();
}

function showOpenBy(ta) {
  Object.assign($("#open-by"), { textContent: `${ta} has this answer open too.`, hidden: !ta });
}

export const open = (question, key) =>
  act(async () => {
    show(await post(key ? "open" : "next", { question, key, shuffled }));
    toast("");
  });

// Show the same answer as it is now, and keep what was typed.
export async function reload() {
  const wanted = together;
  show(await post(card.key ? "open" : "next", here()));
  together &&= wanted;
  draw();
}

export function toggle(index) {
  const id = card.key && card.items[index]?.id;
  if (!id) return;
  chosen.delete(id) || chosen.add(id);
  [points.value, touched] = ["", true];
  draw();
}

function nothing() {
  if (!card.key) return;
  chosen.clear();
  [points.value, touched] = ["0", true];
  draw();
}

async function notSaved(error) {
  if (!error.stale) return alarm(`Not saved. ${error.message} What you entered is still here: Enter tries again.`);
  touched = true;
  await reload().catch(() => {});
  refused = true;
  alarm(`Not saved. ${error.message} Press → to leave it so, or Esc and then Enter to save yours instead.`);
}

function save() {
  if (!card.key) return $("#onward").click();
  if (refused) return;
  if (!chosen.size && !points.value.trim()) return toast("Choose an item, or press 0 for no points.", true);
  const score = points.value.trim() || points.placeholder;
  const seen = together ? card.seen : card.seen.slice(0, 1);
  act(async () => {
    const next = await post("save", { ...here(), ...draft(), seen });
    touched = false;
    show(next);
    const missed = next.saved && seen.length - next.saved;
    const whom = next.saved > 1 ? ` for ${next.saved} students` : "";
    toast(`Saved ${score} / ${showPoints(next.points)}${whom}`);
    if (missed) alarm(`Saved, but not for ${missed} of the duplicates, which changed while you had them open.`);
  }, notSaved);
}

const undo = () =>
  act(async () => {
    const back = await post("undo");
    show(back, { remember: false, start: back.undone });
    if (trail.length && label(trail.at(-1)) === label(back)) trail.pop();
    toast("Undone. This mark is not saved now.", true);
  });

function back() {
  if (!trail.length) return toast("This is the first answer that you opened.", true);
  act(async () => show(await post("open", trail.pop()), { remember: false }));
}

const skip = () =>
  act(async () => {
    if (refused) touched = false;
    const last = together ? card.seen.at(-1)[0] : card.key;
    show(await post("next", { ...here(), key: last }));
    toast("");
  });

export async function flag(note) {
  show(await post("flag", { ...here(), note }));
  toast("Flagged");
}

function stepQuestion(step) {
  const names = $$("#questions option").map((option) => option.value);
  open(names.at((names.indexOf(card.question) + step) % names.length));
}

function switchOrder() {
  localStorage.shuffled = shuffled = !shuffled;
  draw();
  toast(shuffled ? "The next answers come shuffled." : "Like answers now come together.");
}

export function dismiss() {
  refused = false;
  alarm("");
  $("#answer-pane").focus();
}

export const keys = {
  0: nothing,
  Enter: save,
  z: undo,
  ArrowLeft: back,
  ArrowRight: skip,
  c: () => comment.focus(),
  p: () => (points.focus(), points.select()),
  d: () => ((together = !together && card.seen?.length > 1), draw()),
  o: switchOrder,
  "[": () => stepQuestion(-1),
  "]": () => stepQuestion(1),
};

points.oninput = () => ((touched = true), draw());
comment.oninput = () => {
  [touched, picked, filter] = [true, -1, comment.value];
  drawComments();
  drawPreview();
};
$("#questions").onchange = (event) => open(event.target.value);

setInterval(() => {
  if (!card?.key || !holding) return;
  const held = card;
  post("hold", { question: card.question, seen: card.seen }).then(
    (reply) => held === card && showOpenBy(reply.open_by),
    () => {}, // the next save says so, and keeps what was typed
  );
}, 10_000);
addEventListener("pagehide", () => post("hold").catch(() => {}));
