// The page: what is in view, and what the buttons and keys do.

import { ask, count, data, element, groups, is, load, picture, placeOf } from "./data.js";
import { showDetail } from "./detail.js";
import { Grid } from "./grid.js";
import { pick } from "./picker.js";

const POLL_MS = { busy: 60, idle: 700 };
const $ = (id) => document.getElementById(id);
const done = new Set(); // the questions that were answered or skipped
let place, acting = false, before, answered, message = {}, proposal = [], timer, polling = false, lastRetraining;

const grid = new Grid($("grid"), { note, onSelect: drawActions, onOpen: enlarge });

function note(row) {
  const stack = place.stacks?.get(row);
  if (place.stacks) return [stack ? `stack of ${stack.length}` : "copy", Boolean(stack)];
  if (place.key === "excluded" && !is(row, "excluded")) return ["restored: retrain", true];
  if (place.key === "suspects") return [placeOf(row).title, false];
  if (is(row, "suspect")) return ["suspect label", true];
  if (is(row, "labelled")) return [is(row, "corrected") ? "confirmed" : "labelled", false];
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
  const heir = !reset && left?.group && placeOf(left.cover); // of a cluster that was merged
  place = data.places.get(location.hash.slice(1)) ?? (heir?.group ? heir : unnamed[0] ?? known[0] ?? data.places.get("outliers"));
  history.replaceState(null, "", `#${place.key}`);
  reset ||= place.key !== left?.key;
  if (reset) proposal = [];
  const entry = (each) => element("button", { ariaCurrent: each === place, onclick: () => go(each), onmousedown: (event) => event.preventDefault() },
    ...(each.group ? [picture(each.cover)] : []), element("span", { title: each.title }, each.title),
    element("small", {}, each.key === "questions" ? "" : each.rows.length.toLocaleString("en")));
  $("places").replaceChildren(...listed().views.map(entry),
    element("h4", {}, `New clusters (${unnamed.length})`), ...unnamed.map(entry),
    element("h4", {}, `Known classes (${known.length})`), ...known.map(entry));
  if (reset) $("places").querySelector("[aria-current=true]").scrollIntoView({ block: "nearest" });
  const asking = place.key === "questions", labelled = place.rows.filter((row) => is(row, "labelled")).length;
  $("title").textContent = place.title;
  $("about").textContent = place.about || `${count(place.rows.length, "image")}, ${labelled ? `of which ${labelled.toLocaleString("en")} are labelled` : "which the model takes for a new class"}.`;
  $("order").hidden = !place.group;
  $("grid").hidden = $("actions").hidden = document.querySelector("footer").hidden = asking;
  $("question").hidden = !asking;
  grid.show(asking ? [] : ordered(), { reset });
  drawActions();
  if (asking) question(reset);
}

function drawActions() {
  const some = grid.selected.size, whole = !some && place.group, excluded = place.key === "excluded";
  const named = [...grid.selected].every((row) => placeOf(row).group?.name);
  const shown = { name: whole, merge: whole, split: whole && place.rows.length > 1, chosen: some, move: some, clear: some, confirm: some && named, restore: some && excluded, exclude: !excluded && place.rows.length };
  for (const [id, visible] of Object.entries(shown)) $(id).hidden = !visible;
  $("chosen").textContent = `${count(some, "image")} selected`;
  $("name").firstChild.textContent = place.group?.name ? "Rename" : "Name";
  $("exclude").lastChild.hidden = !some; // a key is too easily pressed twice
  $("exclude").firstChild.textContent = some ? "Exclude" : place.stacks ? "Exclude all copies" : "Exclude all";
}

function go(target) {
  history.replaceState(null, "", `#${target.key}`);
  draw({ reset: true });
}

function say(text, problem = false) {
  message = { text, problem };
  $("status").textContent = $("status").title = text;
  $("status").className = problem ? "problem" : "";
}

const send = (action, generation = data.state.generation) => ask("api/act", { generation, ...action });

async function act(action, generation) {
  const earlier = { state: data.state, own: new Set([...(action.images ?? []), ...(action.members ?? [])]) };
  say((await send(action, generation)).message);
  before = earlier;
  document.body.ariaBusy = true;
  proposal = [];
  grid.select([]);
  poll();
}

function sayWhatFollowed() {
  const { state, own } = before, { cluster, generation } = data.state;
  const moved = cluster.filter((number, row) => number !== state.cluster[row] && !own.has(row)).length;
  if (moved && generation === state.generation && !message.problem) say(`${message.text} ${count(moved, "other image")} moved too.`);
  before = undefined;
}

// As `startover name`: doubtful members stay unlabelled, and follow as predictions.
const sureOf = (cluster) => cluster.rows.filter((row) => !is(row, "doubtful") && !is(row, "labelled"));

// Asks for a class for these single images, or for the members of this cluster.
async function assign(prompt, { images = [], members = [] }, options) {
  const { generation } = data.state, choice = await pick(prompt, options);
  if (choice) await act({ kind: "label", name: choice.name, images, members: [...members, ...(choice.place ? sureOf(choice.place) : [])] }, generation);
  return choice;
}

async function nameOrMerge(prompt, clusters) {
  const own = place, { generation } = data.state, options = { except: own, clusters, fresh: !clusters };
  if (!own.group.name) return assign(prompt, { members: sureOf(own) }, options);
  const choice = await pick(prompt, { ...options, text: clusters ? "" : own.title });
  if (choice?.place) await act({ kind: "label", name: own.title, members: sureOf(choice.place) }, generation);
  else if (choice && choice.name !== own.title) await act({ kind: "rename", old: own.title, name: choice.name }, generation);
}

function detailOf(box, row, next, last) {
  const then = (action) => guarded(async () => {
    if (acting || box.settled === box.firstChild) return; // a second key must not answer it again
    acting = true;
    const shown = box.firstChild, ended = await action().finally(() => (acting = false));
    if (ended === false) return;
    [box.settled, answered] = [shown, row];
    next();
  });
  const answers = [
    ["M", "Another class, or a new one", then(async () => Boolean(await assign("Which class is it?", { images: [row] })))],
    ["X", "Exclude it", then(() => act({ kind: "exclude", images: [row] }))],
    ...last,
  ];
  return showDetail(box, row, { answers, open: enlarge, label: (name) => then(() => act({ kind: "label", name, images: [row] }))() });
}

function enlarge(row) {
  const next = () => {
    const following = grid.rows[grid.rows.indexOf(row) + 1];
    return grid.rows.includes(row) && following !== undefined ? enlarge(following) : $("enlarged").close();
  };
  guarded(async () => {
    await detailOf($("enlarged").lastChild, row, next, [["→", "Next image", next], ["←", "The one before", () => enlarge(grid.rows[grid.rows.indexOf(row) - 1] ?? row)]]);
    if (!$("enlarged").open) $("enlarged").showModal();
  })();
}

// The question in view stays until it is answered, even if better ones come.
function question(afresh, again) {
  const box = $("question");
  if (!afresh && box.row !== undefined && !done.has(box.row)) return;
  const row = again ?? place.rows.find((each) => !done.has(each));
  const next = () => {
    done.add(row);
    box.replaceChildren();
    if (place.key === "questions") question(true);
  };
  box.row = row;
  if (row === undefined) box.replaceChildren(element("p", {}, "There is no question just now."));
  else guarded(() => detailOf(box, row, next, [["→", "Skip", next]]))();
}

const guarded = (work) => async () => {
  try {
    await work();
  } catch (error) {
    say(error.message, true);
  }
};

const actions = {
  name: () => nameOrMerge(`${place.group.name ? "Rename" : "Name"} ${place.title}`, false),
  merge: () => nameOrMerge(`Merge ${place.title} with`, true),
  move: () => assign(`Move ${count(grid.selected.size, "image")} to`, { images: [...grid.selected] }),
  restore: () => act({ kind: "restore", images: [...grid.selected] }),
  clear: () => grid.select([]),
  close: () => $("enlarged").close(),
  exclude() {
    const all = place.stacks ? place.rows.filter((row) => !place.stacks.has(row)) : place.rows;
    return act({ kind: "exclude", images: grid.selected.size ? [...grid.selected] : all });
  },
  async confirm() {
    for (const [name, images] of Map.groupBy(grid.selected, (row) => placeOf(row).title)) await act({ kind: "label", name, images });
  },
  async split() {
    say("Looking for a split");
    proposal = (await send({ kind: "split", images: place.rows })).images;
    grid.show(ordered(), { reset: true });
    grid.select(proposal);
    say(`The model would split off these ${count(proposal.length, "image")}. Adjust the selection, then move it to a name.`);
  },
  async undo() {
    await act({ kind: "undo" });
    done.delete(answered);
    if ($("enlarged").open && answered !== undefined) enlarge(answered);
    else if (place.key === "questions") question(true, answered);
    answered = undefined;
  },
  async retrain() {
    await ask("api/retrain", {});
    poll();
  },
  async export() {
    say("Exporting");
    say((await ask("api/export", {})).message);
  },
};
for (const [id, action] of Object.entries(actions)) {
  $(id).onclick = guarded(action);
  $(id).onmousedown = (event) => event.preventDefault(); // so that Enter and Space stay with the images
}
$("order").onchange = () => {
  draw({ reset: true });
  $("grid").focus();
};
addEventListener("hashchange", () => draw());

const BUTTONS = { n: "name", g: "merge", s: "split", m: "move", c: "confirm", r: "restore", x: "exclude", u: "undo", escape: "clear" };
const ARROWS = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] };

function keyAction(event) {
  const key = event.key.toLowerCase(), command = event.ctrlKey || event.metaKey;
  if (!place || $("picker").open || event.altKey || event.target === $("order")) return;
  if (command && key !== "a") return key === "z" && (() => $("undo").click());
  const detail = $("enlarged").open ? $("enlarged") : place.key === "questions" && $("question");
  const answer = detail && [...detail.querySelectorAll("[data-key]")].find((each) => each.dataset.key === ({ arrowright: "→", arrowleft: "←" }[key] ?? key));
  if (answer) return () => event.repeat || answer.click();
  if (($("enlarged").open && key !== "u") || (key === "x" && !grid.selected.size)) return;
  if (key in BUTTONS) return $(BUTTONS[key]).checkVisibility() && (() => event.repeat || guarded(actions[BUTTONS[key]])());
  if (key === "j" || key === "k") {
    const { all } = listed();
    return () => go(all.at((all.indexOf(place) + (key === "j" ? 1 : -1)) % all.length));
  }
  if (key in ARROWS) return () => grid.step(...ARROWS[key], event.shiftKey);
  if (key === "a") return () => grid.select(grid.rows);
  if (event.target.matches("button, a") || !grid.rows.length) return;
  return { " ": () => grid.pick(grid.cursor, false), enter: () => enlarge(grid.rows[grid.cursor]) }[key];
}

addEventListener("keydown", (event) => {
  const action = keyAction(event);
  if (!action) return;
  event.preventDefault();
  action();
});

async function poll() {
  clearTimeout(timer);
  if (polling) return void (timer = setTimeout(poll, POLL_MS.busy));
  polling = true;
  let status = {};
  try {
    status = await ask("api/status");
    if (status.version !== data.state?.version) {
      const fresh = await load();
      if (fresh) {
        done.clear();
        $("enlarged").close();
      }
      draw({ reset: fresh });
    }
    if (before && !status.busy && data.state !== before.state) sayWhatFollowed();
    const { running, failed, text } = status.retraining;
    if (status.problem) say(status.problem, true);
    else if (text !== (lastRetraining ?? (running ? "" : text))) say(text, failed);
    else if (message.passing) say("");
    message.passing = Boolean(status.problem);
    lastRetraining = text;
    $("retrain").disabled = running;
    $("retrain").textContent = running ? "Training…" : "Retrain";
    document.body.ariaBusy = status.busy;
  } catch (error) {
    say(error.message, true);
    message.passing = true;
  }
  polling = false;
  clearTimeout(timer);
  timer = setTimeout(poll, status.busy ? POLL_MS.busy : POLL_MS.idle);
}

poll();
