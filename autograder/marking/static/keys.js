// Every key, and the buttons that stand for keys. The page starts here.

import { $, $$, alarm, isBusy } from "./common.js";
import * as desk from "./desk.js";
import * as views from "./views.js";

function setTheme(theme) {
  document.documentElement.className = theme;
}

const everywhere = {
  h: () => views.list("progress"),
  q: () => views.list("queue"),
  "/": views.search,
  n: views.showName,
  t: () => setTheme((localStorage.theme = document.documentElement.className === "dark" ? "light" : "dark")),
};
const atDesk = {
  ...desk.keys,
  ...Object.fromEntries([..."123456789"].map((digit) => [digit, () => desk.toggle(digit - 1)])),
  f: () => desk.card.key && views.flag(),
  w: () => desk.card.key && views.submission(desk.card.key),
  r: views.editRubric,
  Escape: desk.dismiss,
};
const inViews = {
  p: () => $("#view [data-stop]")?.focus(),
  Escape: () => ($("#alert").hidden ? views.goBack() : alarm("")),
};
const actionOf = (key) => ($("#desk").hidden ? inViews : atDesk)[key] ?? everywhere[key];
const ARROWS = { ArrowUp: -1, ArrowDown: 1 };

// Say whether the key was used.
function press(event) {
  const { key, target } = event;
  const [dialog, isTyping] = [$("dialog[open]"), target.matches("input, textarea, select")];
  if (isBusy()) return !isTyping || key === "Enter";
  if (key === "Enter" && event.repeat) return true; // a key held down must not mark what nobody has read
  if (key in ARROWS) {
    if (target.id === "comment") return desk.stepComment(ARROWS[key]);
    return (dialog || $("#desk").hidden) && views.step(ARROWS[key]);
  }
  if (key === "Enter" && target.matches("textarea") && event.shiftKey) return false;
  if (dialog) return key === "Enter" && target.matches("textarea") && (target.form.requestSubmit(), true);
  if (isTyping && key === "Escape" && $("#desk").hidden && $("#alert").hidden) return target.blur(), true;
  if (isTyping && key !== "Escape" && !(key === "Enter" && target.closest("#mark"))) return false;
  if (key === "Enter" && target.matches("a, summary, button:not(.item)")) return false;
  // On some keyboards the digits need Shift.
  const action = actionOf(key.length === 1 ? key.toLowerCase() : key) ?? actionOf(event.code.match(/^Digit(\d)/)?.[1]);
  if (action && !event.repeat) action();
  return Boolean(action);
}

addEventListener("keydown", (event) => {
  const isShortcut = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  if (!isShortcut && !event.isComposing && press(event)) event.preventDefault();
});

// A click leaves the focus where it was, so that Enter still saves.
addEventListener("mousedown", (event) => event.target.closest("[data-key], .item") && event.preventDefault());
addEventListener("click", ({ target }) => {
  const data = target.closest("button[data-key], button[data-question], button[data-student]")?.dataset;
  if (!data || isBusy()) return;
  $("dialog[open]")?.close();
  if (data.key) actionOf(data.key)();
  else if (data.question) desk.open(data.question, data.student);
  else views.submission(data.student, "named" in data);
});
addEventListener("beforeunload", (event) => (desk.hasUnsaved() || views.isEdited()) && event.preventDefault());

setTheme(localStorage.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light"));
const start = decodeURIComponent(location.hash.slice(1));
if ($$("#questions option").some((option) => option.value === start)) desk.open(start);
else views.list(start === "queue" ? "queue" : "progress");
