/** The names by family, with their share of the time in view. A click hides or shows them. */
/** @import { App, Name, Scene } from "./types.js" */
import { button, byId, faintLine, fill, make, onClick, swatch } from "./dom.js";
import { count, percent } from "./format.js";
import { familyTitle } from "./names.js";
import { greater, lesser } from "./numbers.js";
import { STATE } from "./records.js";
import { binEdgesAround, sharesBetween } from "./scene.js";
import { threadTime } from "./shares.js";

const MOST_IN_A_FAMILY = 200;
const SHAPES = ["", "event", "message", "counter"];

export class Legend {
  /** @type {{ids: number[], entry: HTMLElement, amount: HTMLElement}[]} */
  entries = [];

  /** @param {App} app */
  constructor(app) {
    this.app = app;
    this.build();
    onClick("show-all", () => app.view.change({ hidden: new Set() }));
    app.view.watch(() => this.showHidden());
  }

  /** @type {() => void} */
  build() {
    /** @type {Map<string, Name[]>} */
    const families = new Map();
    for (const name of this.app.names.all) {
      if (!families.has(name.family)) families.set(name.family, []);
      families.get(name.family)?.push(name);
    }
    families.delete("sample");
    this.entries = [];
    const groups = [...families].map(([family, names]) => {
      const rest = names.length - MOST_IN_A_FAMILY;
      return make(
        "div",
        "family",
        this.entry(names, make("span", "name", familyTitle(family)), "heading"),
        ...names.slice(0, MOST_IN_A_FAMILY).map((name) => {
          const color = this.app.names[name.kind === STATE ? "color" : "lineColor"](name.id);
          const mark = swatch(color, SHAPES[name.kind]);
          const entry = this.entry([name], make("span", "name", mark, make("span", "", name.text)));
          entry.title = name.text;
          return entry;
        }),
        rest > 0 && faintLine(`and ${count(rest)} more`),
      );
    });
    fill(byId("legend"), ...groups);
    this.showHidden();
  }

  /** @type {(names: Name[], label: HTMLElement, className?: string) => HTMLElement} */
  entry(names, label, className = "") {
    const { view } = this.app;
    const ids = names.map((name) => name.id);
    const amount = make("span", "amount");
    const entry = button(label, () => {}, `entry ${className}`);
    entry.append(amount);
    entry.addEventListener("click", ({ altKey }) => {
      const hidden = new Set(altKey ? this.app.names.byId.keys() : view.now.hidden);
      const shows = altKey || ids.every((id) => hidden.has(id));
      for (const id of ids) hidden[shows ? "delete" : "add"](id);
      view.change({ hidden });
    });
    this.entries.push({ ids, entry, amount });
    return entry;
  }

  /** @type {() => void} */
  showHidden() {
    const { hidden } = this.app.view.now;
    byId("show-all").hidden = hidden.size === 0;
    for (const { ids, entry } of this.entries) {
      entry.ariaPressed = String(!ids.every((id) => hidden.has(id)));
    }
  }

  /** @type {(scene: Scene) => void} */
  showShares(scene) {
    const { names, view, source } = this.app;
    const { now } = view;
    const from = Math.max(Number(now.from - scene.from), 0);
    const until = Math.min(Number(now.until - scene.from), Number(scene.until - scene.from));
    const shares = scene.shares ?? sharesBetween(scene.rows, from, until);
    const lived = threadTime(source.run, {
      from: greater(now.from, scene.from),
      until: lesser(now.until, scene.until),
      first: scene.rows[0]?.first ?? 0,
      last: scene.rows.at(-1)?.last ?? 0,
    });
    const full = lived ?? (until - from) * scene.rows.reduce((sum, row) => sum + row.timelines, 0);
    const [left, right] = binEdgesAround(scene.rows, scene.binNs, from, until);
    const mark = lived === null || right - left > (until - from) * 1.001 ? "≈\u2009" : "";
    /** @type {(ids: number[]) => number} */
    const timeOf = (ids) =>
      ids.reduce((sum, id) => sum + (now.hidden.has(id) ? 0 : (shares.get(id)?.ns ?? 0)), 0);
    /** @type {(ns: number) => string} */
    const words = (ns) => (ns > 0 && full > 0 ? mark + percent(Math.min(ns / full, 1)) : "");
    for (const { ids, amount } of this.entries) amount.textContent = words(timeOf(ids));
    const unknown = timeOf([...shares.keys()].filter((id) => !names.byId.has(id)));
    byId("left-out").hidden = unknown === 0;
    byId("left-out-share").textContent = words(unknown);
    byId("ground-name").textContent = names.restTitle(now.hidden);
    byId("ground-share").textContent = words(Math.round(full - timeOf([...shares.keys()])));
  }
}
