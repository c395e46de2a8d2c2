/** Sorts what a scene holds into its rows. */
/** @import { Item, LogRecord, Row, Run, Scene, SceneAnswer, Track } from "./types.js" */
import { EVENT, MESSAGE, STATE, receiveOf, sendOf } from "./records.js";

/**
 * The index of the row that shows a thread; -1 above the rows, and their count below.
 * @type {(rows: Row[], rank: number, thread: number) => number}
 */
export function rowIndex(rows, rank, thread) {
  let low = 0;
  for (let high = rows.length; low < high;) {
    const middle = (low + high) >> 1;
    const row = rows[middle];
    const isBefore =
      row.last < rank || (row.last === rank && row.thread >= 0 && row.thread < thread);
    if (isBefore) low = middle + 1;
    else high = middle;
  }
  if (rows[low]?.first <= rank) return low;
  return low === 0 || rows[low - 1].last === rank ? low - 1 : low;
}

/** @type {(scene: Scene, record: LogRecord) => Item} */
export const itemOf = (scene, record) => ({
  record,
  at: Number(record.start - scene.from),
  until: Number(record.end - scene.from),
  level: 0,
});

/**
 * The states of attributes are context: they need not nest, and have no exclusive time.
 * @type {(run: Run) => Set<number>}
 */
export const attributesOf = ({ names }) =>
  new Set(names.filter(({ family }) => family === "attribute").map(({ id }) => id));

/** @type {(row: Row, name: number) => Track} */
export function trackOf({ tracks }, name) {
  if (!tracks.some((track) => track.name === name)) {
    tracks.push({ name, points: [], states: [] });
    tracks.sort((a, b) => a.name - b.name);
  }
  return tracks[tracks.findIndex((track) => track.name === name)];
}

/** @type {(scene: Scene, records: LogRecord[], attributes: Set<number>) => void} */
export function addRecords(scene, records, attributes) {
  for (const record of records) {
    const row = scene.rows[rowIndex(scene.rows, record.rank, record.thread)];
    if (record.kind === MESSAGE) scene.messages.push(itemOf(scene, record));
    else if (row && record.kind === EVENT) row.events.push(itemOf(scene, record));
    else if (row && record.kind === STATE) {
      const { states } = attributes.has(record.name) ? trackOf(row, record.name) : row;
      states.push(itemOf(scene, record));
    }
  }
  for (const { states } of scene.rows) {
    /** @type {Item[]} */
    const open = [];
    for (const state of states) {
      while (open.length > 0 && open[open.length - 1].until <= state.at) open.pop();
      state.level = open.push(state) - 1;
    }
  }
}

/**
 * All but the records.
 * @type {(answer: SceneAnswer) => Scene}
 */
export function readFrame(answer) {
  const from = BigInt(answer.from_ns);
  /** @type {Row[]} */
  const rows = answer.rows.map((row) => ({
    ...row,
    bins: [row.bins],
    states: [],
    events: [],
    tracks: [],
  }));
  for (const { name, row, points } of answer.tracks) {
    const read = points.map(([start, length, least, most, readings]) => ({
      start: BigInt(start),
      at: Number(BigInt(start) - from),
      until: Number(BigInt(start) - from) + Number(length),
      least: BigInt(least),
      most: BigInt(most),
      readings: Number(readings),
    }));
    rows[row].tracks.push({ name, points: read, states: [] });
  }
  const notes = [];
  if (answer.lacks_incoming) notes.push("Some messages from ranks out of view are left out.");
  if (answer.lacks_tracks) notes.push("Show fewer ranks to see all counters.");
  const { bin_ns: binNs, has_records: hasRecords } = answer;
  return { from, until: BigInt(answer.until_ns), binNs, hasRecords, rows, messages: [], notes };
}

/**
 * Keeps the room of counters that have no reading in the new window, so that rows do not jump.
 * @type {(scene: Scene, before: Scene) => void}
 */
export function keepTracks(scene, before) {
  for (const { first, last, thread, tracks } of before.rows) {
    const row = tracks.length ? scene.rows[rowIndex(scene.rows, first, thread)] : undefined;
    if (row?.first !== first || row.last !== last || row.thread !== thread) continue;
    for (const { name, states } of tracks) if (states.length === 0) trackOf(row, name);
  }
}

/** @type {(row: Row) => boolean} */
export const isIdle = ({ states, events, tracks }) =>
  states.length + events.length === 0 &&
  tracks.every((t) => t.points.length + t.states.length === 0);

/**
 * Those of a scene with records that have one, or an end of a message.
 * @type {(scene: Scene) => Row[]}
 */
export function busyRows({ rows, messages }) {
  const ends = messages.flatMap(({ record }) => [sendOf(record), receiveOf(record)]);
  const reached = new Set(ends.map(({ rank, thread }) => rowIndex(rows, rank, thread)));
  return rows.filter((row, index) => reached.has(index) || !isIdle(row));
}

/** @typedef {(at: number, until: number, name: number, ns: number, events: number) => void} ShareVisitor */

/** @type {(row: Row, visit: ShareVisitor) => void} */
export function eachBinnedShare(row, visit) {
  for (const series of row.bins) {
    for (let next = 0, until = 0; next < series.length;) {
      const at = until + series[next++];
      until = at + series[next++];
      for (let shares = series[next++]; shares > 0; shares--, next += 3) {
        visit(at, until, series[next], series[next + 1], series[next + 2]);
      }
    }
  }
}

/**
 * The share of its length that a state takes. Folded polls take their time inside MPI, evenly.
 * @type {(state: Item) => number}
 */
export const densityOf = ({ record, at, until }) =>
  record.inside === undefined || until <= at
    ? 1
    : Math.min(Number(record.inside) / (until - at), 1);

/**
 * Gives each stretch of a thread to its latest begun open state, and what polls leave to the next.
 * @type {(states: Item[], visit: (at: number, until: number, name: number, share: number) => void) => void}
 */
export function eachExclusiveStretch(states, visit) {
  /** @typedef {{reached: number, open: Item[]}} Sweep */
  /** @type {Map<number, Sweep>} */
  const sweeps = new Map();
  /** @type {(sweep: Sweep, time: number) => void} */
  const advance = (sweep, time) => {
    const { open } = sweep;
    for (let top; (top = open.at(-1)); open.pop()) {
      const until = Math.min(top.until, time);
      for (
        let index = open.length - 1, left = 1;
        index >= 0 && left > 0 && until > sweep.reached;
        index--
      ) {
        const share =
          open[index].until > sweep.reached ? Math.min(densityOf(open[index]), left) : 0;
        visit(sweep.reached, until, open[index].record.name, share);
        left -= share;
      }
      sweep.reached = Math.max(sweep.reached, until);
      if (top.until > time) break;
    }
    sweep.reached = time;
  };
  for (const state of states) {
    const key = state.record.rank + state.record.thread * 2 ** 24;
    const sweep = sweeps.get(key) ?? { reached: 0, open: [] };
    sweeps.set(key, sweep);
    advance(sweep, state.at);
    sweep.open.push(state);
  }
  for (const sweep of sweeps.values()) advance(sweep, Infinity);
}

/**
 * Moves two times of a scene out to the edges of its bins, where shares are exact. A bin that is
 * longer than the scene's usual ones has one name all along, and may be cut anywhere.
 * @type {(rows: Row[], binNs: number, from: number, until: number) => number[]}
 */
export function binEdgesAround(rows, binNs, from, until) {
  let [left, right] = [from, until];
  for (const row of rows) {
    eachBinnedShare(row, (start, end) => {
      if (end <= from || start >= until || end - start > binNs) return;
      [left, right] = [Math.min(left, start), Math.max(right, end)];
    });
  }
  return left === from && right === until
    ? [from, until]
    : binEdgesAround(rows, binNs, left, right);
}

/**
 * Exclusive time by name between two times of the scene. A bin counts by the part that is inside.
 * @type {(rows: Row[], from: number, until: number) => Map<number, {ns: number, events: number}>}
 */
export function sharesBetween(rows, from, until) {
  /** @type {ReturnType<typeof sharesBetween>} */
  const shares = new Map();
  /** @type {ShareVisitor} */
  const add = (start, end, name, ns, events) => {
    const inside = Math.min(end, until) - Math.max(start, from);
    if (inside <= 0) return;
    const share = shares.get(name) ?? { ns: 0, events: 0 };
    shares.set(name, share);
    share.ns += (ns / (end - start)) * inside;
    share.events += events;
  };
  for (const row of rows) {
    eachBinnedShare(row, add);
    eachExclusiveStretch(row.states, (at, end, name, share) =>
      add(at, end, name, (end - at) * share, 0),
    );
  }
  return shares;
}
