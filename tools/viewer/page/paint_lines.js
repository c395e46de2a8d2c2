/** Draws messages, counters and the critical path. */
/** @import { Item, Point, Stretch } from "./types.js" */
/** @import { Layout } from "./layout.js" */
import { themeColor } from "./canvas.js";
import { count } from "./format.js";
import { clamp, greater, lesser } from "./numbers.js";
import { AMBIGUOUS, OPEN, UNMATCHED, lacksReceive, lacksSend, receiveOf } from "./records.js";

/** More than these would hide the rows. */
export const MOST_ARROWS = 2500;
const STUB = 16;
const PATCH = 24;

/**
 * The part of a message that is on the screen, from its send to its receive. One with a single end
 * is a stub.
 * @type {(layout: Layout, message: Item) => [number, number, number, number]}
 */
export function arrowOf(layout, { record, at, until }) {
  const { rank, thread } = receiveOf(record);
  const [x0, y0] = [layout.x(at), layout.y(record.rank, record.thread)];
  const [x1, y1] = [layout.x(until), layout.y(rank, thread)];
  // A job that dies leaves these at the very end of the run, where a stub must point inwards.
  const ahead = clamp(layout.width - 6 - x0, -STUB, STUB);
  const behind = clamp(x1 - 6, -STUB, STUB);
  if (lacksReceive(record)) return [x0, y0, x0 + ahead, y0 + (y1 < y0 ? -STUB : STUB)];
  if (lacksSend(record)) return [x1 - behind, y1 + (y0 > y1 ? STUB : -STUB), x1, y1];
  const [left, right] = [x0, x1].map((x) => clamp(x, -20, layout.width + 20));
  const slope = x1 === x0 ? 0 : (y1 - y0) / (x1 - x0);
  return [left, y0 + (left - x0) * slope, right, y1 + (right - x1) * slope];
}

/** @type {(pen: CanvasRenderingContext2D, layout: Layout, message: Item, head: number) => void} */
export function paintArrow(pen, layout, message, head) {
  const [x0, y0, x1, y1] = arrowOf(layout, message);
  const { record } = message;
  pen.setLineDash(record.flags & (UNMATCHED | OPEN | AMBIGUOUS) ? [4, 3] : []);
  pen.beginPath();
  pen.moveTo(x0, y0);
  pen.lineTo(x1, y1);
  pen.stroke();
  pen.setLineDash([]);
  if (record.flags & UNMATCHED) {
    const [x, y] = lacksSend(record) ? [x0, y0] : [x1, y1];
    pen.stroke(new Path2D(`M${x - 4} ${y - 4}l8 8m0 -8l-8 8`));
  }
  if (head === 0 || lacksReceive(record)) return;
  const angle = Math.atan2(y1 - y0, x1 - x0);
  pen.beginPath();
  pen.moveTo(x1, y1);
  for (const side of [-0.4, 0.4]) {
    pen.lineTo(x1 - head * Math.cos(angle + side), y1 - head * Math.sin(angle + side));
  }
  pen.fill();
}

/**
 * Those that are not whole are always among them.
 * @type {(layout: Layout) => Item[]}
 */
export function shownMessages(layout) {
  const all = layout.scene.messages.filter(({ record }) => !layout.hidden.has(record.name));
  if (all.length <= MOST_ARROWS) return all;
  return all.filter(({ record }) => record.flags & (UNMATCHED | OPEN)).slice(0, MOST_ARROWS);
}

/**
 * An arrow fades with the number that start near it, so that a burst does not become a black bar.
 * @type {(pen: CanvasRenderingContext2D, layout: Layout) => void}
 */
export function paintMessages(pen, layout) {
  const messages = shownMessages(layout);
  const [plain, alarm, halo] = [themeColor("arrow"), themeColor("alarm"), themeColor("page")];
  /** @type {(message: Item) => number} */
  const patchOf = ({ at, until, record }) => {
    const column = Math.floor(clamp(layout.x((at + until) / 2), 0, layout.width) / PATCH);
    return column + layout.width * Math.floor(layout.y(record.rank, record.thread) / (4 * PATCH));
  };
  /** @type {Map<number, number>} */
  const crowds = new Map();
  for (const patch of messages.map(patchOf)) crowds.set(patch, (crowds.get(patch) ?? 0) + 1);
  const overall = clamp(Math.sqrt(250 / messages.length), 0.35, 1);
  pen.save();
  for (const message of messages) {
    const isBroken = message.record.flags & (UNMATCHED | OPEN);
    const crowd = isBroken ? 1 : (crowds.get(patchOf(message)) ?? 1);
    const strength = isBroken ? 1 : Math.max(overall * Math.min(2 / crowd, 0.9), 0.05);
    if (strength > 0.6) {
      pen.strokeStyle = halo;
      [pen.globalAlpha, pen.lineWidth] = isBroken ? [0.9, 5] : [0.35, 3];
      paintArrow(pen, layout, message, 0);
    }
    pen.strokeStyle = pen.fillStyle = isBroken ? alarm : plain;
    [pen.globalAlpha, pen.lineWidth] = [strength, isBroken ? 2 : 1];
    paintArrow(pen, layout, message, strength > 0.3 ? 8 : 0);
  }
  pen.restore();
}

/**
 * The least and the most of the points and of an earlier extent, or nothing.
 * @type {(points: Point[], earlier?: bigint[]) => bigint[]}
 */
const extentOf = (points, earlier = []) =>
  points.reduce(
    ([low, high], { least, most }) => [lesser(low ?? least, least), greater(high ?? most, most)],
    earlier,
  );

/**
 * A reading holds until the next. The tracks of one counter share a scale.
 * @type {(pen: CanvasRenderingContext2D, layout: Layout) => void}
 */
export function paintTracks(pen, layout) {
  const strips = layout.lanes
    .flatMap((lane) => lane.tracks)
    .filter(({ track }) => track.states.length === 0);
  /** @type {Map<number, bigint[]>} */
  const scales = new Map();
  for (const { name, points } of strips.map((strip) => strip.track)) {
    scales.set(name, extentOf(points, scales.get(name)));
  }
  for (const { track, top, height } of strips) {
    const [low, high] = scales.get(track.name) ?? [];
    /** @type {(value: bigint) => number} */
    const y = (value) =>
      top + 2 + (height - 4) * (high === low ? 0.5 : Number(high - value) / Number(high - low));
    /** @type {(at: number) => number} */
    const x = (at) => clamp(layout.x(at), -2, layout.width + 2);
    const line = new Path2D();
    pen.fillStyle = themeColor("panel");
    pen.fillRect(0, top, layout.width, height);
    pen.fillStyle = pen.strokeStyle = layout.names.lineColor(track.name);
    track.points.forEach((point, index) => {
      const [left, right] = [x(point.at), x(track.points[index + 1]?.at ?? point.until)];
      pen.globalAlpha = 0.18;
      pen.fillRect(left, y(point.most), right - left, top + height - y(point.most));
      pen.globalAlpha = 0.5;
      pen.fillRect(left, y(point.most), x(point.until) - left, y(point.least) - y(point.most));
      line.lineTo(left, y(point.most));
      line.lineTo(right, y(point.most));
      pen.globalAlpha = 1;
      if (track.points.length * 12 < layout.width) pen.fillRect(left - 2, y(point.most) - 2, 4, 4);
    });
    pen.globalAlpha = 1;
    pen.lineWidth = 1.5;
    pen.stroke(line);
    const caption =
      [...new Set(extentOf(track.points))].map(count).join(" to ") || "No reading in view";
    pen.lineWidth = 3;
    pen.strokeStyle = themeColor("page");
    pen.fillStyle = themeColor("faint");
    pen.strokeText(caption, 5, top + 8);
    pen.fillText(caption, 5, top + 8);
    pen.lineWidth = 1;
  }
}

/** @type {(pen: CanvasRenderingContext2D, layout: Layout, segments: Stretch[]) => void} */
export function paintPath(pen, layout, segments) {
  const [along, across] = [new Path2D(), new Path2D()];
  for (const { rank, thread, start_ns, end_ns } of segments) {
    const [left, right] = [start_ns, end_ns].map((time) =>
      clamp(layout.xOfTime(BigInt(time)), -10, layout.width + 10),
    );
    const y = layout.y(rank, thread);
    across.lineTo(left, y);
    across.moveTo(right, y);
    along.moveTo(left, y);
    along.lineTo(right, y);
  }
  pen.save();
  pen.strokeStyle = themeColor("page");
  pen.lineWidth = 7;
  pen.stroke(along);
  pen.strokeStyle = themeColor("path");
  pen.lineWidth = 4;
  pen.stroke(along);
  pen.lineWidth = 1.5;
  pen.globalAlpha = segments.length > 300 ? 0.55 : 1;
  pen.stroke(across);
  pen.restore();
}
