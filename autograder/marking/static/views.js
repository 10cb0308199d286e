// Progress, the queue and one submission, which the server draws; and the dialogs.

import { $, $$, act, alarm, post, showMain, toast } from "./common.js";
import * as desk from "./desk.js";

const view = $("#view");
let student = null; // whose submission is on show
let cameFrom = null; // "desk", "queue" or "progress"
let current = null;

function show(name, html) {
  current = name;
  view.innerHTML = html;
  showMain("view");
}

export const list = (name) =>
  act(async () => {
    show(name, (await post(name)).html);
    student = null;
    desk.letGo();
    history.replaceState(null, "", `#${name}`);
    toast("");
    ($("[data-first]", view) ?? $("[data-stop]", view) ?? view).focus();
  });

function scrollTo(place) {
  const cell = $$("[data-cell]", view).find((each) => each.dataset.cell === place);
  cell?.scrollIntoView({ block: "center" });
}

async function nameOf(key) {
  return (await post("name", { key })).name;
}

export const submission = (key, named = false) =>
  act(async () => {
    const html = (await post("submission", { key })).html;
    cameFrom = !$("#desk").hidden && key === desk.card.key ? "desk" : current === "queue" ? "queue" : "progress";
    student = key;
    show("submission", html);
    if (named) $("#owner").textContent = await nameOf(key);
    if (cameFrom === "desk") scrollTo(desk.card.question);
    else desk.letGo();
    $("#work-pane").focus();
  });

export function showName() {
  const [key, heading] = view.hidden ? [desk.card.key, $("#whose")] : [student, $("#owner")];
  if (key) act(async () => (heading.textContent = await nameOf(key)));
}

export const isEdited = () => !view.hidden && $$("[data-score]", view).some((each) => each.value !== each.defaultValue);

export function goBack() {
  if (isEdited() && !confirm("Leave without saving these scores?")) return;
  if (current !== "submission") return desk.card && desk.open(desk.card.question);
  return cameFrom === "desk" ? act(desk.reload) : list(cameFrom);
}

// Move the focus along a list, or down the scores. Say whether there was one to move along.
export function step(by) {
  const stops = $$("[data-stop]", $("dialog[open]") ?? view);
  const at = stops.indexOf(document.activeElement);
  if (at < 0 && document.activeElement.id === "work-pane") return false; // the arrows scroll the work
  stops[Math.max(0, Math.min(at + by, stops.length - 1))]?.focus();
  return stops.length > 0;
}

view.addEventListener("focusin", ({ target }) => target.dataset.place && scrollTo(target.dataset.place));
view.addEventListener("click", ({ target }) => {
  if (!("zeros" in target.dataset)) return;
  for (const input of $$("[data-unscored]", target.form)) input.value ||= "0";
});
view.addEventListener("submit", (event) => {
  event.preventDefault();
  const form = event.target;
  const inputs = $$("[data-score]", form);
  const changed = inputs.filter((each) => each.value !== each.defaultValue);
  const body = {
    ...Object.fromEntries(new FormData(form, event.submitter)),
    key: student,
    case: $("[data-case]").dataset.case,
    typed: Object.fromEntries(changed.map((each) => [each.dataset.score, each.value])),
    versions: Object.fromEntries(inputs.map((each) => [each.dataset.score, each.dataset.version])),
  };
  act(
    async () => {
      const reply = await post(form.dataset.post, body);
      const settled = cameFrom === "queue" && reply.settled;
      show(settled ? "queue" : "submission", settled ? (await post("queue")).html : reply.html);
      (settled ? ($("[data-stop]", view) ?? view) : $("#work-pane")).focus();
      toast(settled ? "Settled" : "Saved");
    },
    (error) => alarm(`Not saved. ${error.message}${error.stale ? " Leave this submission, and open it again." : ""}`),
  );
});

function dialog(name, submit) {
  const element = $(`#${name}-dialog`);
  const problem = $(".problem", element);
  $("form", element).onsubmit = (event) => {
    event.preventDefault();
    submit(element, (error) => (problem.textContent = error.message));
  };
  $("[data-close]", element)?.addEventListener("click", () => element.close());
  return () => {
    $("form", element).reset();
    problem.textContent = "";
    element.showModal();
  };
}

export const flag = dialog("flag", (element, failed) =>
  act(async () => {
    await desk.flag($("input", element).value);
    element.close();
  }, failed),
);

const openSearch = dialog("search", () => $("#found .case")?.click());
export const search = () => ($("#found").replaceChildren(), openSearch());
$("#search-dialog input").oninput = async ({ target }) => {
  const text = target.value;
  try {
    const { html } = await post("search", { text });
    if (text === target.value) $("#found").innerHTML = html;
  } catch (error) {
    $("#search-dialog .problem").textContent = error.message;
  }
};

let confirmed = false;
const rows = $("#rubric-dialog tbody");
const valueOf = (row, name) => $(`[name="${name}"]`, row).value;

function addRow(item = { id: "", points: "", text: "", wording: "" }) {
  const row = $("#rubric-dialog template").content.firstElementChild.cloneNode(true);
  row.dataset.id = item.id;
  for (const input of $$("[name]", row)) input.value = item[input.name];
  $('[name="wording"]', row).placeholder = `Part ${rows.children.length + 1}`;
  rows.append(row);
}

const openRubric = dialog("rubric", (element, failed) =>
  act(
    async () => {
      const items = [...rows.children]
        .filter((row) => valueOf(row, "text").trim() || !row.dataset.id)
        .map((row) => ({ id: row.dataset.id, ...Object.fromEntries($$("[name]", row).map((e) => [e.name, e.value])) }));
      const { rescored } = await post("rubric", { question: desk.card.question, rubric: seen, items, confirmed });
      element.close();
      await desk.reload();
      toast(`Rubric saved. ${rescored} ${rescored === 1 ? "score" : "scores"} changed.`);
    },
    (error) => ((confirmed = error.confirm), element.open ? failed(error) : alarm(error.message)),
  ),
);

let seen;
export const editRubric = () =>
  act(async () => {
    await desk.reload(); // another TA may have changed it
    openRubric();
    [seen, confirmed] = [desk.card.rubric, false];
    rows.replaceChildren();
    desk.card.items.forEach((item) => addRow(item));
    addRow();
    $("input", rows.lastElementChild).focus();
  });

rows.oninput = () => {
  confirmed = false;
  if (valueOf(rows.lastElementChild, "text")) addRow();
};
$("#show-all").onclick = () => {
  for (const row of rows.children) $('[name="wording"]', row).value ||= valueOf(row, "text");
};
