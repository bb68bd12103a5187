// One image in large, with its likeliest classes a key away, and its nearest neighbours.

import { address, ask, data, element, groups, is, picture, placeOf } from "./data.js";

// `answers` are [key, text, action] beside the classes, and `label` takes a class's number.
export async function showDetail(box, row, { label, answers, open }) {
  const token = (box.token = Symbol()), { generation } = data.state;
  const { neighbours, classes } = await ask(address(row, "likeness"));
  if (box.token !== token || generation !== data.state.generation) return;
  const known = new Map(groups().known.map((place) => [place.title, place])), place = placeOf(row);
  const own = place.group?.name && !is(row, "labelled") ? [place.title] : [];
  const likeliest = [...new Set([...own, ...classes])].filter((name) => known.has(name)).slice(0, 5);
  const button = (key, text, onclick, ...before) => {
    const made = element("button", { onclick: (event) => event.detail > 1 || onclick() }, ...before, element("span", {}, text), element("kbd", {}, key));
    made.dataset.key = key.toLowerCase();
    return made;
  };
  const standing = is(row, "labelled") ? `labelled ${place.title}` : place.group ? `in ${place.title}, ${Math.round(data.state.confidence[row] / 10)}% sure` : place.title;
  box.image = data.names[row];
  box.replaceChildren(element("div", { className: "detail" },
    element("figure", {}, element("img", { src: address(row, "large"), alt: data.names[row] }), element("figcaption", {}, `${data.names[row]} · ${standing}`)),
    element("div", {},
      element("h4", {}, "Which class is it?"),
      element("div", { className: "answers" },
        ...likeliest.map((name, rank) => button(String(rank + 1), name, () => label(known.get(name).group.number), picture(known.get(name).cover))),
        ...answers.map((answer) => button(...answer))),
      element("h4", {}, "Nearest images"),
      element("div", { className: "strip" }, ...neighbours.map((near) => element(
        "figure", { title: data.names[near], onclick: () => open(near) }, picture(near), element("figcaption", {}, placeOf(near).title)))),
    )));
}
