// The page: what is in view, and what the buttons and keys do.

import { choose } from "./asking.js";
import { ask, asShown, count, data, element, groups, is, isChecked, load, picture, placeOf, rowsOf } from "./data.js";
import { showDetail } from "./detail.js";
import { Grid } from "./grid.js";
import { pick } from "./picker.js";

const POLL_MS = { busy: 60, idle: 700 };
const $ = (id) => document.getElementById(id);
const done = new Set(); // the names of the questions that were answered or skipped
const mine = new Set(); // the numbers of this tab's actions
let place, working = false, serverBusy = true, before, answered, message = {}, proposal = [], timer, polling, lastRetraining, lastNotice, opened;
let tour = []; // the names of the images that the enlarged view goes through, in the order that they had when it opened

const grid = new Grid($("grid"), { note, onSelect: drawActions, onOpen: enlarge });

function note(row) {
  const stack = place.stacks?.get(row);
  if (place.stacks) return [stack ? `stack of ${stack.length}` : "copy", Boolean(stack)];
  if (place.key === "excluded" && !is(row, "excluded")) return ["restored: retrain", true];
  if (["suspects", "moved", "added"].includes(place.key)) return [placeOf(row).title, false];
  if (is(row, "suspect")) return ["suspect label", true];
  if (is(row, "labelled")) return [is(row, "corrected") ? "confirmed" : is(row, "checked") ? "checked" : "labelled", false];
  return is(row, "doubtful") && place.group ? ["doubtful", true] : [data.state.original[row] < 0 ? "" : "copy", false];
}

function ordered() {
  if (!place.group) return place.rows;
  const { typical, confidence } = data.state, first = new Set(proposal);
  const doubt = (row) => (is(row, "suspect") ? -1 : confidence[row]);
  const rank = $("order").value === "typical" ? (a, b) => typical[b] - typical[a] : (a, b) => doubt(a) - doubt(b) || typical[a] - typical[b];
  return place.rows.toSorted((a, b) => first.has(b) - first.has(a) || rank(a, b));
}

function listed() {
  const { unnamed, known } = groups();
  const views = [...data.places.values()].filter((each) => !each.group && (each.rows.length || each.key === "questions" || each.key === place?.key));
  return { views, unnamed, known, all: [...views, ...unnamed, ...known] };
}

function draw({ reset = false } = {}) {
  const left = place, { unnamed, known } = groups();
  const heir = !reset && left?.group && left.cover !== undefined && placeOf(left.cover); // of a cluster that was merged
  place = data.places.get(location.hash.slice(1)) ?? (heir?.group ? heir : unnamed[0] ?? known[0] ?? data.places.get("outliers"));
  history.replaceState(null, "", `#${place.key}`);
  reset ||= place.key !== left?.key;
  if (reset) proposal = [];
  const entry = (each) => element("button", { ariaCurrent: each === place, onclick: () => go(each), onmousedown: (event) => event.preventDefault() },
    ...(each.group ? [picture(each.cover)] : []), element("span", { title: each.title, className: each.group && isChecked(each) ? "checked" : "" }, each.title),
    element("small", {}, each.key === "questions" ? "" : each.rows.length.toLocaleString("en")));
  $("places").replaceChildren(...listed().views.map(entry),
    element("h4", {}, `New clusters (${unnamed.length})`), ...unnamed.map(entry),
    element("h4", {}, `Known classes (${known.length})`), ...known.map(entry));
  if (reset) $("places").querySelector("[aria-current=true]").scrollIntoView({ block: "nearest" });
  const asking = place.key === "questions", labelled = place.rows.filter((row) => is(row, "labelled")).length;
  $("title").textContent = place.title;
  $("about").textContent = place.about || `${count(place.rows.length, "image")}, ${isChecked(place) ? "all checked" : labelled ? `with ${labelled.toLocaleString("en")} labelled` : place.group?.name ? "none of them labelled" : "which the model takes for a new class"}.`;
  $("undo").disabled = !data.state.undo;
  $("redo").disabled = !data.state.redo;
  for (const step of ["undo", "redo"]) $(step).title = data.state[step].text ?? "";
  $("order").hidden = !place.group;
  $("grid").hidden = $("actions").hidden = document.querySelector("footer").hidden = asking;
  $("question").hidden = !asking;
  grid.show(asking ? [] : ordered(), { reset });
  drawActions();
  if (asking) question(reset);
}

function drawActions() {
  const some = grid.selected.size, whole = !some && place.group, excluded = place.key === "excluded";
  const grouped = [...grid.selected].every((row) => placeOf(row).group);
  const shown = { name: whole, merge: whole, check: whole && !isChecked(place), split: whole && place.rows.length > 1, chosen: some, move: some, clear: some, confirm: some && grouped, restore: some && excluded, exclude: !excluded && place.rows.length };
  for (const [id, visible] of Object.entries(shown)) $(id).hidden = !visible;
  $("chosen").textContent = `${count(some, "image")} selected`;
  $("name").firstChild.textContent = place.group?.name ? "Rename" : "Name";
  $("exclude").lastChild.hidden = !some; // a key is too easily pressed twice
  $("exclude").firstChild.textContent = some ? "Exclude" : place.stacks ? "Exclude all copies" : "Exclude all";
}

function go(target) {
  if (proposal.length) say("");
  history.replaceState(null, "", `#${target.key}`);
  draw({ reset: true });
}

function say(text, problem = false) {
  message = { text, problem };
  for (const output of document.querySelectorAll("output")) Object.assign(output, { textContent: text, title: text, className: problem ? "problem" : "" });
}

// Resolves to whether it was done, once the page shows that.
async function act(action) {
  const earlier = { state: data.state, own: new Set(rowsOf(Object.keys(action.images ?? {}))) };
  let answer;
  try {
    answer = await ask("api/act", action);
  } catch (error) {
    if (!error.near) throw error;
    const name = await choose(error.message, [[`Yes, ${error.near}`, error.near], [`No, ${action.name} is new`, action.name]]);
    return name !== undefined && act({ ...action, name, new: true });
  }
  mine.add(answer.number);
  say(answer.message);
  before = action.kind === "answer" ? earlier : undefined;
  proposal = [];
  grid.select([]);
  await poll();
  return true;
}

function sayWhatFollowed() {
  const { state, own } = before, { cluster, generation, groups: now } = data.state;
  const [was, is_] = [state.groups, now].map((all) => new Map(all.map((group) => [group.number, group.name])));
  const differs = (number, row) => number !== state.cluster[row] || is_.get(number) !== was.get(number);
  const moved = cluster.filter((number, row) => differs(number, row) && !own.has(row) && !is(row, "outlier")).length;
  if (moved && generation === state.generation && !message.problem) say(`${message.text} ${count(moved, "other image")} followed.`);
  before = undefined;
}

// Asks for a group, and then acts on the images that were shown when it asked.
async function assign(kind, rows, prompt, options) {
  const images = asShown(rows), choice = await pick(prompt, options);
  return Boolean(choice) && act({ kind, images, ...choice });
}

function detailOf(box, row, kind, next, last) {
  const name = data.names[row], own = () => rowsOf([name]);
  let images = asShown([row]);
  const then = (action) => exclusive(async () => {
    if (box.settled === box.firstChild) return; // a second key must not answer it again
    const shown = box.firstChild;
    try {
      if (!(await action())) return;
    } finally {
      images = asShown(own());
    }
    [box.settled, answered] = [shown, name];
    await next();
  });
  const answers = [
    ["M", "Another class, or a new one", then(() => assign(kind, own(), "Which class is it?"))],
    ["X", "Exclude it", then(() => act({ kind: "exclude", images }))],
    ...last,
  ];
  const label = (cluster) => then(() => act({ kind, cluster, images: kind === "answer" ? asShown(own()) : images }))();
  return showDetail(box, row, { answers, open: enlarge, label });
}

function enlarge(row) {
  if (!$("enlarged").open) tour = grid.rows.map((each) => data.names[each]);
  const at = tour.indexOf(data.names[row]), step = (by) => rowsOf(at < 0 ? [] : [tour[at + by]])[0];
  const next = () => (step(1) === undefined ? $("enlarged").close() : enlarge(step(1)));
  return guarded(async () => {
    await detailOf($("enlarged").lastChild, row, "move", next, [["→", "Next image", next], ["←", "The one before", () => enlarge(step(-1) ?? row)]]);
    if (!$("enlarged").open) $("enlarged").showModal();
  })();
}

// The question in view stays until it is settled, even if better ones come.
function question(afresh, again) {
  const box = $("question"), [shown] = rowsOf([box.asked]);
  const open = shown !== undefined && !done.has(box.asked) && !is(shown, "labelled") && !is(shown, "excluded");
  if (!afresh && open && (box.loading || box.image === box.asked)) return;
  const row = again ?? (open && !afresh ? shown : place.rows.find((each) => !done.has(data.names[each]))), name = data.names[row];
  const next = () => {
    done.add(name);
    if (place.key === "questions" && box.asked === name) question(true);
  };
  const skip = guarded(async () => {
    next();
    await ask("api/skip", { images: { [name]: 0 } });
    await poll();
  });
  Object.assign(box, { asked: name, image: undefined, loading: row !== undefined });
  box.replaceChildren(element("p", {}, row === undefined ? "There is no question just now." : ""));
  if (row !== undefined) guarded(() => detailOf(box, row, "answer", next, [["→", "Skip", skip]]).finally(() => (box.loading = false)))();
}

const guarded = (work) => async () => {
  try {
    await work();
  } catch (error) {
    say(error.message, true);
  }
};

// Nothing else begins until the page shows what this did.
const exclusive = (work) => guarded(async () => {
  if (working) return;
  document.body.ariaBusy = working = true;
  try {
    await work();
  } finally {
    working = false;
    document.body.ariaBusy = serverBusy;
  }
});

async function takeBack(kind) {
  const step = data.state[kind];
  if (!step) return false;
  const foreign = !mine.has(step.number) && step.number > opened;
  if (foreign && !(await choose(`This was done in another tab or by a command: ${step.text}`, [[`${kind === "undo" ? "Undo" : "Redo"} it`, true]]))) return false;
  return act({ kind, number: step.number });
}

const actions = {
  name: () => assign("name", place.rows, `${place.group.name ? "Rename" : "Name"} ${place.title}`, { except: place, clusters: false, text: place.group.name ?? "" }),
  merge: () => assign("name", place.rows, `Merge ${place.title} with`, { except: place, fresh: false }),
  move: () => assign("move", grid.selected, `Move ${count(grid.selected.size, "image")} to`, { apart: true }),
  check: () => act({ kind: "check", images: asShown(place.rows) }),
  confirm: () => act({ kind: "confirm", images: asShown(grid.selected) }),
  restore: () => act({ kind: "restore", images: asShown(grid.selected) }),
  clear: () => grid.select([]),
  redo: () => takeBack("redo"),
  async exclude() {
    const all = place.stacks ? place.rows.filter((row) => !place.stacks.has(row)) : place.rows, some = grid.selected.size;
    const images = asShown(some ? grid.selected : all), what = place.stacks ? "One image of each stack stays." : `That is all of ${place.title}.`;
    if (some || (await choose(`Exclude ${count(all.length, "image")}? ${what}`, [["Exclude", true]]))) await act({ kind: "exclude", images });
  },
  async split() {
    const asked = place.key;
    say("Looking for a split");
    const { images } = await ask("api/split", { images: asShown(place.rows) });
    if (place.key !== asked || grid.selected.size) return say("");
    const members = new Set(place.rows);
    proposal = rowsOf(images).filter((row) => members.has(row));
    grid.show(ordered(), { reset: true });
    grid.select(proposal);
    say(`The model would split off ${count(proposal.length, "image")}. Adjust the selection, then move it.`);
  },
  async undo() {
    if (!(await takeBack("undo"))) return;
    const [row] = rowsOf([answered]);
    done.delete(answered);
    answered = undefined;
    if ($("enlarged").open && row !== undefined) await enlarge(row);
    else if (place.key === "questions") question(true, row);
  },
  async retrain() {
    const { classes } = await ask("api/count"), closed = classes === "known";
    const input = element("input", { type: "number", min: 1, value: Number(classes) || "", disabled: closed, placeholder: "counted by the model" });
    const box = element("input", { type: "checkbox", checked: closed, onchange: () => (input.disabled = box.checked) });
    const field = element("fieldset", {}, element("label", {}, "Classes in all", input), element("label", {}, box, "Nothing is new: use only your own classes and groups"));
    if (!(await choose("The model learns from your corrections, and looks at added images. All that you said stays.", [["Retrain", true]], field))) return;
    const wanted = box.checked ? "known" : Number(input.value) || "auto";
    await ask("api/retrain", String(wanted) === String(classes) ? {} : { classes: wanted });
    lastRetraining = "";
    await poll();
  },
  async card() {
    const { text, tables } = await ask("api/card");
    const line = (tag) => (cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
    await choose(text, [], element("section", {}, ...tables.map(([heading, rows]) => element("table", {}, line("th")(heading), ...rows.map(line("td"))))));
  },
  async export() {
    say("Exporting");
    say((await ask("api/export", {})).message);
  },
};
for (const [id, action] of Object.entries(actions)) {
  // The second click of a double click may land on a button that has just come there.
  $(id).onclick = (event) => event.detail > 1 || exclusive(action)();
  $(id).onmousedown = (event) => event.preventDefault(); // so that Enter and Space stay with the images
}
$("close").onclick = () => $("enlarged").close();
$("order").onchange = () => {
  draw({ reset: true });
  $("grid").focus();
};
addEventListener("hashchange", () => draw());

const BUTTONS = { n: "name", g: "merge", v: "check", s: "split", m: "move", c: "confirm", r: "restore", x: "exclude", u: "undo", y: "redo", escape: "clear" };
const ARROWS = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] };

function keyAction(event) {
  const command = event.ctrlKey || event.metaKey, typed = event.key.toLowerCase();
  const key = command ? { z: event.shiftKey ? "y" : "u", y: "y", a: "a" }[typed] : typed;
  if (!place || !key || $("picker").open || $("asking").open || event.altKey || event.target === $("order")) return;
  const detail = $("enlarged").open ? $("enlarged") : place.key === "questions" && $("question");
  const answer = detail && [...detail.querySelectorAll("[data-key]")].find((each) => each.dataset.key === ({ arrowright: "→", arrowleft: "←" }[key] ?? key));
  if (answer) return () => event.repeat || answer.click();
  if (($("enlarged").open && !["u", "y"].includes(key)) || (key === "x" && !grid.selected.size)) return;
  if (key in BUTTONS) return $(BUTTONS[key]).checkVisibility() && (() => event.repeat || exclusive(actions[BUTTONS[key]])());
  if (key === "j" || key === "k") {
    const { all } = listed();
    return () => go(all.at((all.indexOf(place) + (key === "j" ? 1 : -1)) % all.length));
  }
  if (key in ARROWS) return () => grid.step(...ARROWS[key], event.shiftKey);
  if (key === "a") return () => grid.select(grid.rows);
  if (event.target.matches("button, a") || !grid.rows.length) return;
  return { " ": () => grid.pick(grid.cursor, false), enter: () => event.repeat || enlarge(grid.rows[grid.cursor]) }[key];
}

addEventListener("keydown", (event) => {
  const action = keyAction(event);
  if (!action) return;
  event.preventDefault();
  action();
});

// A new run numbers the images anew. The selection and the open dialogs stay with their images.
async function refresh() {
  let kept;
  const named = (rows) => [...rows].map((row) => data.names[row]);
  const titles = () => JSON.stringify(data.state?.groups), earlier = titles();
  const fresh = await load(() => (kept = { selected: named(grid.selected), proposal: named(proposal), cover: data.names[place?.cover] }));
  opened ??= data.state.revision;
  if (fresh) {
    proposal = rowsOf(kept.proposal);
    if (place) place.cover = data.rows.get(kept.cover);
    grid.renumber(rowsOf(kept.selected));
  }
  const redraw = fresh || (titles() !== earlier && !working); // the answers name the classes
  if (redraw) $("question").image = undefined;
  // Once every question has been skipped, they come round again.
  if (data.state.questions.length && data.state.questions.every((row) => done.has(data.names[row]) && !is(row, "labelled") && !is(row, "excluded"))) done.clear();
  draw({ reset: !place });
  const [row] = rowsOf([$("enlarged").lastChild.image]);
  if (redraw && $("enlarged").open) row === undefined ? $("enlarged").close() : enlarge(row);
}

async function look() {
  let status = {};
  try {
    status = await ask("api/status");
    if (status.version !== data.state?.version) await refresh();
    else if (place.key === "questions") question(false);
    if (before && !status.busy) sayWhatFollowed();
    const { running, failed, text } = status.retraining;
    if (status.problem) say(status.problem, true);
    else if (text && text !== (lastRetraining ?? (running ? "" : text))) say(text, failed);
    else if (status.notice !== (lastNotice ?? status.notice)) say(status.notice, true);
    else if (message.passing) say("");
    lastNotice = status.notice;
    message.passing = Boolean(status.problem);
    lastRetraining = text;
    $("retrain").disabled = running;
    $("retrain").textContent = running ? "Training…" : "Retrain";
    document.body.ariaBusy = (serverBusy = status.busy) || working;
  } catch (error) {
    say(error.message, true);
    message.passing = true;
  }
  clearTimeout(timer);
  timer = setTimeout(poll, status.busy ? POLL_MS.busy : POLL_MS.idle);
}

// One look at a time, and each begins after it was asked for.
const poll = () => (polling = Promise.resolve(polling).then(look));

poll();
