// A dialog that asks for a class, a cluster or a new name.

import { element, groups, picture } from "./data.js";

const MOST_LISTED = 60;
const dialog = document.getElementById("picker");
const [input, list] = ["input", "form div"].map((selector) => dialog.querySelector(selector));

// It offers unnamed `clusters` and `fresh` names unless they are turned off.
// Resolves to { name } or to { cluster }, which is -1 for a new one; or to nothing if it is cancelled.
export function pick(prompt, { except, text = "", clusters = true, fresh = true, apart = false } = {}) {
  const { known, unnamed } = groups();
  const places = [...known, ...(clusters ? unnamed : [])].filter((place) => place.key !== except?.key);
  let choices = [], current = 0;
  return new Promise((resolve) => {
    const end = (choice) => {
      resolve(choice.cluster === undefined ? { name: choice.name } : { cluster: choice.cluster });
      dialog.close();
    };
    const draw = () => {
      const typed = input.value.trim(), lower = typed.toLowerCase();
      const same = (place) => place.title.toLowerCase() === lower;
      const fitting = places.filter((place) => place.title.toLowerCase().includes(lower)).sort((a, b) => same(b) - same(a));
      choices = fitting.slice(0, MOST_LISTED).map((place) => ({ name: place.title, cover: place.cover, cluster: place.group.number }));
      // Enter completes a name that is begun, but "shirt" must not turn into "t-shirt".
      const begun = clusters ? choices.filter((choice) => choice.name.toLowerCase().startsWith(lower)) : [];
      const made = typed && fresh && !fitting.some(same) ? [{ name: typed }] : [];
      if (apart && !typed) begun.unshift({ name: "A new cluster, without a name", cluster: -1 });
      choices = [...begun, ...made, ...choices.filter((choice) => !begun.includes(choice))];
      current = Math.min(current, choices.length - 1);
      list.replaceChildren(...choices.map((choice, place) => element(
        "button", { type: "button", tabIndex: -1, ariaCurrent: place === current, onclick: (event) => event.detail > 1 || end(choice) },
        ...(choice.cover === undefined ? [element("span", {}, choice.name), element("small", {}, choice.cluster ? "" : "new name")] : [picture(choice.cover), element("span", {}, choice.name)]),
      )));
      list.children[current]?.scrollIntoView({ block: "nearest" });
    };
    input.oninput = () => {
      current = input.value.trim() ? 0 : -1;
      draw();
    };
    input.onkeydown = (event) => {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (!step) return;
      event.preventDefault();
      current = Math.max(0, current + step);
      draw();
    };
    dialog.querySelector("form").onsubmit = (event) => {
      event.preventDefault();
      if (choices[current]) end(choices[current]);
    };
    dialog.onclose = () => dialog.open || resolve();
    dialog.querySelector("label span").textContent = prompt;
    input.value = text;
    dialog.showModal();
    input.select();
    input.oninput();
  });
}
