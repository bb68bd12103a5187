// The server's state, and the places (classes, clusters and views) that it makes up.

const BITS = { labelled: 1, doubtful: 2, outlier: 4, suspect: 8, corrected: 16, excluded: 32, checked: 64, named: 128, moved: 256, added: 512 };
const EXCLUDED = -1;

export const data = { state: null, names: [], rows: new Map(), places: new Map() };

export const is = (row, flag) => (data.state.flags[row] & BITS[flag]) > 0;
export const address = (row, what) => `api/${data.state.generation}/${row}/${what}`;
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

// Names are only ever set as text.
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const picture = (row) => element("img", { loading: "lazy", alt: "", src: address(row, "small") });

export async function ask(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, body && post).catch(() => {
    throw new Error("The server does not answer. All that was confirmed is saved.");
  });
  const answer = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) throw Object.assign(new Error(answer.error), { near: answer.near });
  return answer;
}

// An action names its images with the clusters that they are shown in, and is refused if those have changed.
export const asShown = (rows) => Object.fromEntries([...rows].map((row) => [data.names[row], data.state.cluster[row]]));
export const rowsOf = (names) => names.map((name) => data.rows.get(name)).filter((row) => row !== undefined);
export const isChecked = (place) => place.rows.every((row) => is(row, "labelled") && !is(row, "named") && !is(row, "suspect"));

export function placeOf(row) {
  const cluster = data.state.cluster[row];
  return data.places.get(cluster === EXCLUDED ? "excluded" : is(row, "outlier") ? "outliers" : String(cluster));
}

// Before a new run's rows replace the present ones, `leaving` is called.
export async function load(leaving) {
  const state = await ask("api/state");
  const fresh = state.generation !== data.state?.generation;
  if (fresh) {
    const names = await ask(`api/${state.generation}/names`);
    leaving();
    Object.assign(data, { names, rows: new Map(names.map((name, row) => [name, row])) });
  }
  data.state = state;
  data.places = new Map();
  const add = (key, title, about, more) => data.places.set(key, { key, title, about, rows: [], ...more });
  add("questions", "Questions", "The model asks about the images whose labels would help it most.");
  add("outliers", "Outliers", "These fit no class or cluster.");
  add("suspects", "Suspect labels", "These are labelled, but look like another class. Confirm or move them.");
  add("duplicates", "Duplicates", "Near copies count once. Each stack begins with the image that stands for it.");
  add("moved", "Moved by the last run", "The last run put these into another group than they had.");
  add("added", "Added by the last run", "These are new since the run before.");
  add("excluded", "Excluded", "These take no part. Their files are untouched.");
  const taken = new Set(state.groups.map((group) => group.name?.toLowerCase()));
  const untitled = (number) => `Cluster ${number}${taken.has(`cluster ${number}`) ? " (unnamed)" : ""}`;
  for (const group of state.groups) add(String(group.number), group.name ?? untitled(group.number), "", { group });
  const stacks = new Map();
  state.cluster.forEach((cluster, row) => {
    const place = placeOf(row), original = state.original[row];
    place.rows.push(row);
    if (!(state.typical[place.cover] >= state.typical[row])) place.cover = row;
    for (const change of ["moved", "added"]) if (is(row, change) && cluster !== EXCLUDED) data.places.get(change).rows.push(row);
    if (is(row, "suspect")) data.places.get("suspects").rows.push(row);
    if (original < 0 || cluster === EXCLUDED) return;
    if (!stacks.has(original)) stacks.set(original, [original]);
    stacks.get(original).push(row);
  });
  const largestFirst = [...stacks.values()].sort((a, b) => b.length - a.length);
  Object.assign(data.places.get("duplicates"), { stacks, rows: largestFirst.flat() });
  data.places.get("questions").rows = state.questions.filter((row) => !is(row, "labelled") && state.cluster[row] !== EXCLUDED);
  return fresh;
}

// New clusters by number, and known classes by name, so that each keeps its place.
export function groups() {
  const all = [...data.places.values()].filter((place) => place.group);
  const known = all.filter((place) => place.group.name !== null);
  known.sort((a, b) => a.title.localeCompare(b.title, "en", { numeric: true }));
  return { unnamed: all.filter((place) => place.group.name === null), known };
}
