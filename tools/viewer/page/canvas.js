/** What all drawings share. */

const FONT = "12px system-ui, sans-serif";

/** @typedef {{pen: CanvasRenderingContext2D, width: number, height: number}} Canvas */

/**
 * Clears a canvas, and gives it as many pixels as the screen has there.
 * @type {(element: HTMLElement) => Canvas}
 */
export function clearedCanvas(element) {
  const canvas = /** @type {HTMLCanvasElement} */ (element);
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = FONT;
  pen.textBaseline = "middle";
  return { pen, width, height };
}

/**
 * A colour of the style sheet, in the present theme.
 * @type {(variable: string) => string}
 */
export const themeColor = (variable) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${variable}`);

/** @type {(rgb: number) => string} */
export const cssColor = (rgb) => `#${rgb.toString(16).padStart(6, "0")}`;

/** @type {(rgb: number) => string} */
export function textColorOn(rgb) {
  const [red, green, blue] = [16, 8, 0].map((shift) => (((rgb >> shift) & 255) / 255) ** 2.2);
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.2 ? "#10141a" : "#ffffff";
}

/** @type {(pen: CanvasRenderingContext2D, color: string) => CanvasPattern} */
export function hatching(pen, color) {
  const tile = new OffscreenCanvas(8, 8);
  const tilePen = /** @type {OffscreenCanvasRenderingContext2D} */ (tile.getContext("2d"));
  tilePen.strokeStyle = color;
  tilePen.lineWidth = 1.5;
  tilePen.stroke(new Path2D("M-1 9L9 -1M-1 1L1 -1M7 9L9 7"));
  return /** @type {CanvasPattern} */ (pen.createPattern(tile, "repeat"));
}

/**
 * As much of the text as fits, or "".
 * @type {(pen: CanvasRenderingContext2D, text: string, room: number) => string}
 */
export function fitted(pen, text, room) {
  const width = pen.measureText(text).width;
  if (width <= room) return text;
  const letters = Math.floor((text.length * (room - 14)) / width);
  return letters >= 5 ? `${text.slice(0, letters)}…` : "";
}
