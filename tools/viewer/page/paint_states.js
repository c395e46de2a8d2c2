/** Draws the rows: states inside their parents, shares where those are too small, and events. */
/** @import { Item } from "./types.js" */
/** @import { Lane, Layout } from "./layout.js" */
import { fitted, hatching, themeColor, textColorOn } from "./canvas.js";
import { clamp } from "./numbers.js";
import { paintShares } from "./paint_shares.js";
import { FAILED, OPEN, UNMATCHED } from "./records.js";
import { densityOf, eachBinnedShare } from "./scene.js";
import { LABEL_HEIGHT } from "./layout.js";

const THINNEST_BOX = 1;
export const MARK_HEIGHT = 9;

/**
 * Whether the states of a row can be told apart.
 * @type {(lane: Lane) => boolean}
 */
export const showsBoxes = (lane) => lane.row.timelines === 1 && lane.height >= 3;

/** @type {(layout: Layout, lane: Lane, state: Item) => [number, number, number, number]} */
export function boxOf(layout, lane, { level, at, until }) {
  const left = clamp(layout.x(at), -4, layout.width + 4);
  const right = clamp(layout.x(until), -4, layout.width + 4);
  const drop = Math.min(Math.round(level * lane.band), lane.height - 1);
  return [left, lane.top + drop, right - left, lane.height - drop];
}

/** @type {(layout: Layout, lane: Lane, state: Item) => boolean} */
const isBox = (layout, lane, { at, until }) =>
  showsBoxes(lane) && (until - at) * layout.scale >= THINNEST_BOX;

/** @typedef {{edge: string, alarm: string, stripes: CanvasPattern}} Colors */

/** @type {(pen: CanvasRenderingContext2D, layout: Layout, lane: Lane, colors: Colors) => void} */
function paintBoxes(pen, layout, lane, colors) {
  const { band } = lane;
  lane.row.states.forEach((state, index, states) => {
    const { name, flags, inside, calls } = state.record;
    if (!isBox(layout, lane, state) || layout.hidden.has(name)) return;
    const [left, top, width, height] = boxOf(layout, lane, state);
    const isPolls = inside !== undefined;
    pen.fillStyle = layout.names.color(name);
    pen.globalAlpha = isPolls ? 0.35 : 1;
    pen.fillRect(left, top, width, height);
    pen.globalAlpha = 1;
    if (isPolls) {
      const filled = height * densityOf(state);
      pen.fillRect(left, top + height - filled, width, filled);
    }
    if (flags & (OPEN | UNMATCHED)) {
      pen.fillStyle = colors.stripes;
      pen.fillRect(left, top, width, height);
    }
    if (width >= 5 && height >= 8) {
      pen.fillStyle = colors.edge;
      pen.fillRect(left, top, 1, height);
      if (top > lane.top) pen.fillRect(left, top, width, 1);
    }
    if (flags & FAILED) {
      pen.fillStyle = colors.alarm;
      pen.fillRect(left, top, width, 3);
    }
    const isLeaf = !(states[index + 1]?.at < state.until);
    const start = Math.max(left, 0) + 5;
    const room = Math.min(left + width, layout.width) - start - 3;
    if (room < 24 || (isLeaf ? height : band) < 12) return;
    const remark = flags & OPEN ? " (never ended)" : isPolls ? ` × ${calls}` : "";
    const label = fitted(pen, layout.names.text(name) + remark, room);
    const middle = top + Math.min(height, isLeaf ? LABEL_HEIGHT + 2 : band) / 2 + 1;
    pen.fillStyle = layout.names.color(name);
    if (flags & (OPEN | UNMATCHED))
      pen.fillRect(start - 3, middle - 7, pen.measureText(label).width + 6, 14);
    pen.fillStyle = isPolls ? themeColor("text") : textColorOn(layout.names.rgb(name));
    pen.fillText(label, start, middle);
  });
}

/**
 * Names the stretches of a zoomed-out row that one state fills.
 * @type {(pen: CanvasRenderingContext2D, layout: Layout, lane: Lane) => void}
 */
function labelFullBins(pen, layout, { row, top, height }) {
  eachBinnedShare(row, (at, until, name, ns) => {
    const start = Math.max(layout.x(at), 0) + 5;
    const room = Math.min(layout.x(until), layout.width) - start - 3;
    if (room < 24 || ns < (until - at) * row.timelines || layout.hidden.has(name)) return;
    pen.fillStyle = textColorOn(layout.names.rgb(name));
    const middle = top + Math.min(height, LABEL_HEIGHT + 2) / 2 + 1;
    pen.fillText(fitted(pen, layout.names.text(name), room), start, middle);
  });
}

/**
 * A call far under a pixel long has no share to see, so it gets a tick below its row.
 * @type {(pen: CanvasRenderingContext2D, layout: Layout, lane: Lane) => void}
 */
function paintTicks(pen, layout, lane) {
  let last = NaN;
  for (const state of lane.row.states) {
    const x = Math.floor(layout.x(state.at));
    if (x === last || isBox(layout, lane, state) || layout.hidden.has(state.record.name)) continue;
    pen.fillStyle = layout.names.color(state.record.name);
    pen.fillRect((last = x), lane.top + lane.height, 1, Math.min(4, lane.height / 12));
  }
}

/** @type {(pen: CanvasRenderingContext2D, layout: Layout, lane: Lane, colors: Colors) => void} */
function paintEvents(pen, layout, lane, colors) {
  const size = Math.min(MARK_HEIGHT, lane.height / 2);
  eachBinnedShare(lane.row, (at, until, name, _, events) => {
    if (events === 0 || layout.hidden.has(name)) return;
    pen.fillStyle = layout.names.lineColor(name);
    pen.fillRect(Math.floor(layout.x((at + until) / 2)), lane.top, 1, size / 2);
  });
  let last = -Infinity;
  for (const { record, at } of lane.row.events) {
    const x = layout.x(at);
    if (x - last < 2 || layout.hidden.has(record.name)) continue;
    last = x;
    pen.beginPath();
    pen.moveTo(x - size / 2, lane.top);
    pen.lineTo(x + size / 2, lane.top);
    pen.lineTo(x, lane.top + size);
    pen.closePath();
    const isHollow = record.flags & UNMATCHED;
    pen.fillStyle = isHollow ? colors.edge : layout.names.lineColor(record.name);
    pen.strokeStyle = isHollow ? colors.alarm : colors.edge;
    pen.fill();
    pen.stroke();
  }
}

/**
 * Each value of an attribute is a box in that attribute's track.
 * @type {(pen: CanvasRenderingContext2D, layout: Layout, lane: Lane, colors: Colors) => void}
 */
function paintAttributes(pen, layout, lane, colors) {
  for (const { track, top, height } of lane.tracks) {
    for (const { record, at, until } of track.states) {
      const [left, right] = [at, until].map((time) => clamp(layout.x(time), -1, layout.width));
      pen.fillStyle = layout.names.color(track.name);
      pen.fillRect(left, top, right - left, height);
      if (right - left < 5) continue;
      pen.fillStyle = colors.edge;
      pen.fillRect(left, top, 1, height);
      pen.fillStyle = textColorOn(layout.names.rgb(track.name));
      const label = fitted(pen, record.text ?? String(record.value ?? ""), right - left - 6);
      if (height >= 12) pen.fillText(label, left + 4, top + height / 2 + 1);
    }
  }
}

/** @type {(pen: CanvasRenderingContext2D, layout: Layout) => void} */
export function paintRows(pen, layout) {
  const colors = {
    edge: themeColor("edge"),
    alarm: themeColor("alarm"),
    stripes: hatching(pen, themeColor("page")),
  };
  const [ground, absent] = [themeColor("row"), hatching(pen, themeColor("line"))];
  for (const lane of layout.lanes) {
    pen.fillStyle = lane.row.timelines ? ground : absent;
    pen.fillRect(0, lane.top, layout.width, lane.height);
    paintBoxes(pen, layout, lane, colors);
    paintAttributes(pen, layout, lane, colors);
  }
  paintShares(pen, layout, (lane) =>
    lane.row.states.filter((state) => !isBox(layout, lane, state)),
  );
  for (const lane of layout.lanes) {
    if (lane.height >= 16) paintTicks(pen, layout, lane);
    if (lane.height >= 12) labelFullBins(pen, layout, lane);
    if (lane.height >= (layout.scene.hasRecords ? 8 : 14)) paintEvents(pen, layout, lane, colors);
  }
}
