// A dialog that asks before a large or doubtful step.

import { element } from "./data.js";

const dialog = document.getElementById("asking");

// Resolves to the value of the chosen one of `choices`, which are [text, value]; or to nothing.
// The focus begins on Cancel unless there is a `field`, so that a repeated Enter does no harm.
export function choose(question, choices, field) {
  return new Promise((resolve) => {
    const button = ([text, value], place) => element("button", {
      type: value !== undefined && !place ? "submit" : "button", className: value !== undefined && !place ? "main" : "", autofocus: value === undefined && !field,
      onclick: (event) => {
        event.preventDefault();
        if (event.detail > 1 || (value !== undefined && !dialog.firstChild.reportValidity())) return;
        resolve(value);
        dialog.close();
      },
    }, text);
    dialog.replaceChildren(element("form", {}, element("p", {}, question), field ?? "", element("div", {}, ...[...choices, [choices.length ? "Cancel" : "Close"]].map(button))));
    dialog.onclose = () => dialog.open || resolve();
    dialog.showModal();
  });
}
