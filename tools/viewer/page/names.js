/** The names of a log, their colours in the present theme, and the order in which they stack. */
/** @import { Name } from "./types.js" */
import { cssColor } from "./canvas.js";
import { STATE } from "./records.js";

/** From the bottom of a row up, and from the top of the legend down. */
const FAMILY_TITLES = new Map([
  ["send", "Send"],
  ["receive", "Receive"],
  ["wait", "Wait"],
  ["test", "Test and probe"],
  ["collective", "Collective"],
  ["one-sided", "One-sided"],
  ["io", "File I/O"],
  ["request", "Request"],
  ["communicator", "Communicator"],
  ["datatype", "Datatype"],
  ["environment", "Environment"],
  ["query", "Query"],
  ["other", "Other MPI"],
  ["tracer", "mpelog itself"],
  ["openmp", "OpenMP"],
  ["user", "Program"],
  ["region", "Regions"],
  ["attribute", "Attributes"],
  ["sample", "Samples"],
  ["counter", "Counters"],
]);
const FAMILIES = [...FAMILY_TITLES.keys()];
const GRAY = 0x8a919c;

/** @type {(family: string) => string} */
export const familyTitle = (family) => FAMILY_TITLES.get(family) ?? family;

export class Names {
  /** @param {Name[]} names A name comes once for each kind; the first counts. */
  constructor(names) {
    /** @type {Map<number, Name>} */
    this.byId = new Map();
    for (const name of names) if (!this.byId.has(name.id)) this.byId.set(name.id, name);
    this.all = [...this.byId.values()].sort(
      (a, b) => FAMILIES.indexOf(a.family) - FAMILIES.indexOf(b.family),
    );
    this.places = new Map(this.all.map((name, place) => [name.id, place]));
    this.isDark = false;
  }

  /** @type {(id: number) => string} */
  text(id) {
    return this.byId.get(id)?.text ?? "(name left out)";
  }

  /** @type {(id: number) => number} */
  rgb(id) {
    return this.byId.get(id)?.[this.isDark ? "dark" : "light"] ?? GRAY;
  }

  /** @type {(id: number) => string} */
  color(id) {
    return cssColor(this.rgb(id));
  }

  /**
   * For a thin line, which a pale fill colour would leave unseen.
   * @type {(id: number) => string}
   */
  lineColor(id) {
    return `color-mix(in oklab, ${this.color(id)} 60%, ${this.isDark ? "white" : "black"})`;
  }

  /**
   * What to call the time that no shown state has.
   * @type {(hidden: Set<number>) => string}
   */
  restTitle(hidden) {
    const hasOwnStates = this.all.some(
      ({ kind, family }) => kind === STATE && ["user", "region"].includes(family),
    );
    return (hasOwnStates ? "In no state" : "Between calls") + (hidden.size ? ", or hidden" : "");
  }

  /** @type {(id: number) => number} */
  place(id) {
    return this.places.get(id) ?? this.all.length + id;
  }
}
