/** The names of the rows, beside the timeline. */
/** @import { Finding, Row } from "./types.js" */
/** @import { Lane, Layout } from "./layout.js" */
import { byId, fill, make } from "./dom.js";

const LINE_HEIGHT = 14;
const TRACK_LETTERS = 12;

/** @type {(top: number, height: number, element: HTMLElement) => HTMLElement} */
function placed(top, height, element) {
  element.style.top = `${top}px`;
  element.style.height = `${height}px`;
  return element;
}

/**
 * A finding lists only some of many ranks, and then only the shown case is marked.
 * @type {(row: Row, finding: ?Finding) => string}
 */
function roleOf({ first, last }, finding) {
  if (!finding?.cause_count || first !== last) return "";
  const { ranks, rank_count: total, caused_by: causes, worst } = finding;
  if (first === worst?.rank) return "waits";
  if (first === causes[0]) return "cause";
  return ranks.length === total && ranks.includes(first) ? "waits" : "";
}

/** @type {(lane: Lane, hasThreads: boolean, finding: ?Finding) => HTMLElement} */
function rowLabel({ row, top, height }, hasThreads, finding) {
  const { first, last, thread } = row;
  const role = roleOf(row, finding);
  const isCrowded = height < 44 && role !== "" && (hasThreads || first > 99);
  const words = first !== last ? `${first}–${last}` : isCrowded ? String(first) : `Rank ${first}`;
  const label = make(
    "div",
    `label ${height >= 44 ? "tall" : ""}`,
    make("span", "", words),
    hasThreads &&
      thread >= 0 &&
      make("span", "faint", height >= 44 ? `thread ${thread}` : `t${thread}`),
    row.timelines === 0 && make("span", "faint", "no log"),
    role !== "" && height >= LINE_HEIGHT && make("span", `role ${role}`, role),
  );
  label.dataset.row = `${first}.${thread}`;
  return placed(top, Math.max(height, LINE_HEIGHT), label);
}

/** @type {(layout: Layout, finding: ?Finding) => void} */
export function showLabels({ lanes, names, bottom }, finding) {
  const threaded = new Set(lanes.filter(({ row }) => row.thread > 0).map(({ row }) => row.first));
  const pitch = bottom / lanes.length;
  const every = pitch >= LINE_HEIGHT ? 1 : 2 ** Math.ceil(Math.log2((2 * LINE_HEIGHT) / pitch));
  const labels = lanes
    .filter(
      (lane, index) => index % every === 0 && (every === 1 || lane.top + LINE_HEIGHT <= bottom),
    )
    .flatMap((lane) => [
      rowLabel(
        every > 1 ? { ...lane, row: { ...lane.row, last: lane.row.first } } : lane,
        threaded.has(lane.row.first),
        finding,
      ),
      ...lane.tracks.map(({ track, top, height }) => {
        const text = names.text(track.name);
        // The source's name, as in "rusage.", would take the room of what tells them apart.
        const short = text.length > TRACK_LETTERS ? text.replace(/^\w+\.(?=\w)/, "") : text;
        const label = make("div", "label track", make("span", "", short));
        label.title = text;
        return placed(top, height, label);
      }),
    ]);
  fill(byId("labels"), ...labels);
}
