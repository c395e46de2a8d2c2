/** Where the rows of a scene and its times are on the screen. */
/** @import { App, Area, Row, Scene, Track } from "./types.js" */
import { rowIndex } from "./scene.js";

export const LABEL_HEIGHT = 17;
const TALLEST_ROW = 160;
const LOWEST_TRACKED_ROW = 26;
const COUNTER_TO_ROW = 0.6;
const ATTRIBUTE_TO_ROW = 0.25;

/** @typedef {{top: number, height: number}} Strip */
/** @typedef {Strip & {band: number, anchor: number}} Nesting */
/** @typedef {Nesting & {row: Row, bottom: number, tracks: (Strip & {track: Track})[]}} Lane */

/**
 * The band is how much of a parent stays in sight above its children. Arrows end at the anchor,
 * which is inside the deepest of those.
 * @type {(row: Row, strip: Strip) => Nesting}
 */
function nesting({ states }, { top, height }) {
  const deepest = states.reduce((most, { level }) => Math.max(most, level), 0);
  const band = Math.min(LABEL_HEIGHT, height * Math.min(0.6 / deepest, 0.5));
  const covered = deepest * band;
  return { top, height, band, anchor: top + Math.max(height / 2, (2 * covered + height) / 3) };
}

export class Layout {
  /**
   * The scene may be of an earlier window, which is then stretched until the next arrives.
   * @param {App} app
   * @param {Scene} scene
   * @param {Area} area
   * @param {{width: number, height: number}} size
   */
  constructor(app, scene, area, { width, height }) {
    this.names = app.names;
    this.hidden = app.view.now.hidden;
    this.scene = scene;
    this.width = width;
    this.height = height;
    this.from = area.from;
    this.scale = width / Number(area.until - area.from);
    this.shift = Number(scene.from - area.from);
    this.lacksRoomForTracks = false;
    this.lanes = this.arrange(app.view.now.counters);
    this.bottom = this.lanes.at(-1)?.bottom ?? 0;
  }

  /** @type {(wantsTracks: boolean) => Lane[]} */
  arrange(wantsTracks) {
    const { scene } = this;
    const { rows } = scene;
    let tracks = rows.map((row) =>
      row.tracks.filter((t) => (wantsTracks || t.states.length) && !this.hidden.has(t.name)),
    );
    /** @type {(track: Track) => number} */
    const weight = (track) => (track.states.length ? ATTRIBUTE_TO_ROW : COUNTER_TO_ROW);
    const units = () => tracks.flat().reduce((sum, track) => sum + weight(track), rows.length);
    if (units() > rows.length && this.height / units() < LOWEST_TRACKED_ROW) {
      tracks = rows.map(() => []);
      this.lacksRoomForTracks = true;
    }
    const unit = Math.min(this.height / units(), TALLEST_ROW);
    let reached = 0;
    /** @type {(room: number) => Strip} */
    const take = (room) => {
      const top = Math.round(reached);
      const gap = room < (scene.hasRecords ? 6 : 16) ? 0 : Math.min(Math.ceil(room / 10), 8);
      reached += room;
      return { top: top + (gap >> 1), height: Math.max(Math.round(reached) - top - gap, 1) };
    };
    return rows.map((row, index) => ({
      row,
      ...nesting(row, take(unit)),
      tracks: tracks[index].map((track) => ({ track, ...take(unit * weight(track)) })),
      bottom: Math.round(reached),
    }));
  }

  /**
   * Of a time from the scene's start.
   * @type {(at: number) => number}
   */
  x(at) {
    return (at + this.shift) * this.scale;
  }

  /** @type {(x: number) => number} */
  at(x) {
    return x / this.scale - this.shift;
  }

  /** @type {(time: bigint) => number} */
  xOfTime(time) {
    return Number(time - this.from) * this.scale;
  }

  /** @type {(rank: number, thread: number) => Lane | undefined} */
  laneOf(rank, thread) {
    return this.lanes[rowIndex(this.scene.rows, rank, thread)];
  }

  /** @type {(y: number) => Lane | undefined} */
  laneAt(y) {
    return this.lanes.find((lane) => y < lane.bottom);
  }

  /**
   * The anchor of a thread's row, or the edge beyond which it is.
   * @type {(rank: number, thread: number) => number}
   */
  y(rank, thread) {
    const index = rowIndex(this.scene.rows, rank, thread);
    const lane = this.lanes[index];
    return lane ? lane.anchor : index < 0 ? -8 : this.bottom + 8;
  }
}
