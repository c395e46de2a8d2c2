/** The search box. It goes from match to match through the whole log, and round at its ends. */
/** @import { Place, SearchStep } from "./types.js" */
/** @import { Timeline } from "./timeline.js" */
import { byId, onClick } from "./dom.js";
import { duration } from "./format.js";

export class Search {
  /** @type {?SearchStep} The last match. */
  found = null;
  /** Counts the searches, so that a new one ends the one before. */
  serial = 0;
  box = /** @type {HTMLInputElement} */ (byId("search"));

  /** @param {Timeline} timeline */
  constructor(timeline) {
    this.timeline = timeline;
    const { view } = timeline.app;
    view.watch(() => {
      if (this.box.value !== view.now.query) this.box.value = view.now.query;
    });
    this.box.addEventListener("input", () => {
      this.found = null;
      this.serial++;
      this.say("");
      view.change({ query: this.box.value });
    });
    this.box.addEventListener("keydown", ({ key, shiftKey }) => {
      if (key === "Enter") this.step(shiftKey);
      if (key === "Escape") this.box.blur();
    });
    onClick("previous", () => this.step(true));
    onClick("next", () => this.step(false));
  }

  /** @type {(words: string) => void} */
  say(words) {
    byId("search-status").textContent = words;
  }

  /**
   * From the last match while it is in view, and else from the edge of the view.
   * @type {(backward: boolean) => Place}
   */
  startingPlace(backward) {
    const { from, until } = this.timeline.app.view.now;
    const record = this.found?.record;
    if (this.found && record && record.start <= until && record.end >= from) {
      return backward ? this.found.before : this.found.after;
    }
    return { start_ns: String(backward ? until + 1n : from), passed: 0 };
  }

  /** @type {(backward: boolean) => Promise<void>} */
  async step(backward) {
    const { source, view } = this.timeline.app;
    const text = this.box.value.trim();
    const serial = ++this.serial;
    if (!text) return this.box.focus();
    this.say("Searching…");
    for (let place = this.startingPlace(backward), hasGoneRound = false; ;) {
      const step = await source
        .search({ text, place, backward, hidden: view.now.hidden })
        .catch(String);
      if (serial !== this.serial) return;
      if (typeof step === "string") return this.say(step);
      if (step.record) {
        this.found = step;
        this.say(hasGoneRound ? `Went on from the ${backward ? "end" : "start"}` : "");
        return this.timeline.reveal(step.record);
      }
      if (step.at_end && hasGoneRound) {
        return this.say(source.details ? "No match in this report's single calls" : "No match");
      }
      hasGoneRound ||= step.at_end;
      const edge = {
        start_ns: String(backward ? view.whole.until + 1n : view.whole.from),
        passed: 0,
      };
      place = step.at_end ? edge : backward ? step.before : step.after;
      this.say(`Searching at ${duration(place.start_ns)}…`);
    }
  }
}
