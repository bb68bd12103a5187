// A grid of any number of images, of which only those in sight exist in the page.

import { address, data, element } from "./data.js";

const LEAST_SIZE = 118, SPARE_LINES = 2;
const MOST_LOADING = 4; // of a browser's six connections, so that an action never waits behind pictures

export class Grid {
  rows = [];
  selected = new Set();
  cursor = 0;
  loading = 0;
  tiles = new Map();

  constructor(box, { note, onSelect, onOpen }) {
    Object.assign(this, { box, sheet: box.firstElementChild, note, onSelect, onOpen });
    box.addEventListener("scroll", () => this.draw(), { passive: true });
    new ResizeObserver(() => this.draw()).observe(box);
  }

  show(rows, { reset }) {
    const present = new Set(reset ? [] : rows);
    this.selected = new Set([...this.selected].filter((row) => present.has(row)));
    this.rows = rows;
    this.cursor = reset ? 0 : Math.max(0, Math.min(this.cursor, rows.length - 1));
    if (reset) {
      this.box.scrollTop = 0;
      this.tiles.clear();
      this.sheet.replaceChildren();
    }
    this.draw();
  }

  // The rows mean other images from now on, of which these are selected.
  renumber(selected) {
    Object.assign(this, { selected: new Set(selected), beforeClick: [], rows: [] });
    this.tiles.clear();
    this.sheet.replaceChildren();
  }

  draw() {
    this.columns = Math.max(1, Math.floor(this.sheet.clientWidth / LEAST_SIZE));
    const { columns, box } = this, size = (this.size = Math.floor(this.sheet.clientWidth / columns));
    if (!size) return;
    this.sheet.style.height = `${Math.ceil(this.rows.length / columns) * size}px`;
    const first = Math.max(0, Math.floor(box.scrollTop / size) - SPARE_LINES) * columns;
    const end = (Math.ceil((box.scrollTop + box.clientHeight) / size) + SPARE_LINES) * columns;
    const wanted = this.rows.slice(first, end), kept = new Set(wanted);
    for (const [row, tile] of this.tiles) {
      if (kept.has(row)) continue;
      tile.remove();
      this.tiles.delete(row);
    }
    wanted.forEach((row, offset) => {
      const place = first + offset, tile = this.tiles.get(row) ?? this.add(row), [text, doubtful] = this.note(row);
      tile.style.cssText = `width:${size}px;transform:translate(${(place % columns) * size}px,${Math.floor(place / columns) * size}px)`;
      tile.className = `tile${doubtful ? " doubtful" : ""}${place === this.cursor ? " cursor" : ""}`;
      tile.ariaSelected = this.selected.has(row);
      if (tile.lastChild.textContent !== text) tile.lastChild.textContent = text;
    });
    this.load();
  }

  // Pictures that were scrolled past before their turn are never asked for.
  load() {
    for (const [row, { firstChild: image }] of this.tiles) {
      if (this.loading >= MOST_LOADING) return;
      if (image.src) continue;
      this.loading++;
      image.onload = image.onerror = () => {
        this.loading--;
        this.load();
      };
      image.src = address(row, "small");
    }
  }

  add(row) {
    const image = element("img", { alt: "" });
    const tile = element("div", { role: "option", title: data.names[row] }, image, element("span"));
    tile.onclick = (event) => {
      if (event.detail > 1) return;
      this.beforeClick = [...this.selected];
      this.pick(this.rows.indexOf(row), event.shiftKey);
    };
    tile.ondblclick = () => {
      this.select((this.beforeClick ?? []).filter((each) => this.rows.includes(each)));
      this.onOpen(row);
    };
    this.tiles.set(row, this.sheet.appendChild(tile));
    return tile;
  }

  pick(place, asRange) {
    const row = this.rows[place], [low, high] = [this.cursor, place].sort((a, b) => a - b);
    if (row === undefined) return;
    if (asRange) this.rows.slice(low, high + 1).forEach((each) => this.selected.add(each));
    else if (!this.selected.delete(row)) this.selected.add(row);
    this.cursor = place;
    this.select(this.selected);
  }

  select(rows) {
    this.selected = new Set(rows);
    this.draw();
    this.onSelect();
  }

  step(across, down, selecting) {
    const place = Math.max(0, Math.min(this.rows.length - 1, this.cursor + across + down * this.columns));
    if (selecting) this.pick(place, true);
    this.cursor = place;
    const top = Math.floor(place / this.columns) * this.size, { box } = this;
    box.scrollTop = Math.min(top, Math.max(box.scrollTop, top + this.size - box.clientHeight));
    box.focus({ preventScroll: true, focusVisible: true });
    this.draw();
  }
}
