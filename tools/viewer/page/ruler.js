/** The time axis. Far into a run, its marks count from a base that is written once. */
/** @import { Area } from "./types.js" */
import { clearedCanvas, themeColor } from "./canvas.js";
import { count, seconds } from "./format.js";

const LEAST_SPACING = 90;

/** @type {(time: bigint, step: bigint) => bigint} */
const roundedDown = (time, step) => time - (((time % step) + step) % step);

/** @type {(least: number) => bigint} */
function stepOf(least) {
  for (let power = 1n; ; power *= 10n) {
    const step = [power, power * 2n, power * 5n].find((candidate) => candidate >= least);
    if (step) return step;
  }
}

/** @type {(canvas: HTMLElement, corner: HTMLElement, area: Area) => void} */
export function paintRuler(canvas, corner, { from, until }) {
  const { pen, width, height } = clearedCanvas(canvas);
  const scale = width / Number(until - from);
  const step = stepOf(LEAST_SPACING / scale);
  const level = step >= 100_000_000n ? 3 : Math.floor((String(step).length - 1) / 3);
  const unit = 1000n ** BigInt(level);
  const base = level === 3 ? 0n : roundedDown(from, unit * 1000n);
  corner.textContent = base === 0n ? "" : `${seconds(base).replace(/\.?0* s$/, "")} s +`;
  const [line, text] = [themeColor("line"), themeColor("faint")];
  for (let time = roundedDown(from, step); time <= until; time += step) {
    const x = Math.round(Number(time - from) * scale);
    pen.fillStyle = line;
    for (let part = 1; part < 5; part++) {
      pen.fillRect(Math.round(x + (Number(step) * scale * part) / 5), height - 4, 1, 4);
    }
    pen.fillStyle = text;
    pen.fillRect(x, 6, 1, height - 6);
    const label = `${count(Number(time - base) / Number(unit))} ${["ns", "µs", "ms", "s"][level]}`;
    if (x >= 0 && x + pen.measureText(label).width + 5 <= width) pen.fillText(label, x + 5, 12);
  }
}
