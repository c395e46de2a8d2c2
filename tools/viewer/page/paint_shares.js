/**
 * Draws shares of time. In each column of pixels the names stack from the bottom of the row, each as
 * high as its share. Where several meet in a pixel, or the row is too low to stack in, their colours
 * mix by those shares.
 */
/** @import { Item } from "./types.js" */
/** @import { Lane, Layout } from "./layout.js" */
import { eachBinnedShare, eachExclusiveStretch } from "./scene.js";

const LOWEST_STACK = 14;

/** The share of each name in each column of one row. */
class Columns {
  /** @param {Layout} layout */
  constructor(layout) {
    this.layout = layout;
    /** @type {Map<number, Float32Array>} */
    this.byName = new Map();
    /** @type {Float32Array[]} */
    this.spare = [];
  }

  /** @type {(at: number, until: number, name: number, share: number) => void} */
  add(at, until, name, share) {
    const { layout } = this;
    const left = Math.max(layout.x(at), 0);
    const right = Math.min(layout.x(until), layout.width);
    if (left >= right || share === 0 || layout.hidden.has(name)) return;
    let shares = this.byName.get(name);
    if (!shares)
      this.byName.set(name, (shares = this.spare.pop() ?? new Float32Array(layout.width)));
    for (let x = Math.floor(left); x < right; x++) {
      shares[x] += share * (Math.min(x + 1, right) - Math.max(x, left));
    }
  }

  /** @type {() => void} */
  clear() {
    for (const shares of this.byName.values()) this.spare.push(shares.fill(0));
    this.byName.clear();
  }
}

/** @type {(columns: Columns, lane: Lane, image: ImageData, mix: Float32Array) => void} */
function stack({ layout, byName }, lane, { data }, mix) {
  const height = lane.height < LOWEST_STACK ? 1 : lane.height;
  const { width, names } = layout;
  const levels = new Float32Array(width);
  mix.fill(0, 0, width * height * 4);
  for (const [name, shares] of [...byName].sort((a, b) => names.place(a[0]) - names.place(b[0]))) {
    const [red, green, blue] = [16, 8, 0].map((shift) => (names.rgb(name) >> shift) & 255);
    for (let x = 0; x < width; x++) {
      if (shares[x] === 0) continue;
      const low = levels[x];
      const high = (levels[x] = Math.min(low + shares[x] * height, height));
      for (let level = Math.floor(low); level < high; level++) {
        const cover = Math.min(level + 1, high) - Math.max(level, low);
        const pixel = ((height - 1 - level) * width + x) * 4;
        mix[pixel] += red * cover;
        mix[pixel + 1] += green * cover;
        mix[pixel + 2] += blue * cover;
        mix[pixel + 3] += cover;
      }
    }
  }
  const stride = width * 4;
  const start = lane.top * stride;
  for (let pixel = 0, out = start; pixel < height * stride; pixel += 4, out += 4) {
    const cover = mix[pixel + 3];
    if (cover === 0) continue;
    data[out] = mix[pixel] / cover;
    data[out + 1] = mix[pixel + 1] / cover;
    data[out + 2] = mix[pixel + 2] / cover;
    data[out + 3] = cover * 255;
  }
  for (let line = height; line < lane.height; line++) {
    data.copyWithin(start + line * stride, start, start + stride);
  }
}

/**
 * Draws the bins, and the states that `statesOf` gives as too small to draw one by one.
 * @type {(pen: CanvasRenderingContext2D, layout: Layout, statesOf: (lane: Lane) => Item[]) => void}
 */
export function paintShares(pen, layout, statesOf) {
  const image = new ImageData(layout.width, layout.height);
  const columns = new Columns(layout);
  const mix = new Float32Array(
    layout.width * Math.max(0, ...layout.lanes.map((l) => l.height)) * 4,
  );
  for (const lane of layout.lanes) {
    const weight = 1 / lane.row.timelines;
    eachBinnedShare(lane.row, (at, until, name, ns) => {
      columns.add(at, until, name, (ns / (until - at)) * weight);
    });
    eachExclusiveStretch(statesOf(lane), (at, until, name, share) => {
      columns.add(at, until, name, share * weight);
    });
    if (columns.byName.size > 0) stack(columns, lane, image, mix);
    columns.clear();
  }
  const layer = new OffscreenCanvas(layout.width, layout.height);
  layer.getContext("2d")?.putImageData(image, 0, 0);
  pen.imageSmoothingEnabled = false;
  pen.drawImage(layer, 0, 0);
}
