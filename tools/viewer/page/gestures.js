/** Turns the mouse, the touchpad and the keys into changes of the view. */
/** @import { Timeline } from "./timeline.js" */
import { byId, hideTip } from "./dom.js";
import { clamp, greater, lesser, times } from "./numbers.js";

/** @typedef {{x: number, y: number}} Position */
/** @typedef {{move: (to: Position) => void, click?: () => void}} Drag */

const CLICK_SLACK = 4;
const LINE_PIXELS = 32;

/** @type {(element: HTMLElement, event: MouseEvent) => Position} */
export function positionIn(element, { clientX, clientY }) {
  const { left, top } = element.getBoundingClientRect();
  return { x: clientX - left, y: clientY - top };
}

/** @type {(element: HTMLElement, begin: (start: Position, event: PointerEvent) => Drag) => void} */
export function onDrag(element, begin) {
  element.addEventListener("pointerdown", (down) => {
    if (down.button !== 0) return;
    const start = positionIn(element, down);
    const drag = begin(start, down);
    const ending = new AbortController();
    const { signal } = ending;
    let hasMoved = false;
    /** @type {(event: PointerEvent) => void} */
    const move = (event) => {
      const to = positionIn(element, event);
      hasMoved ||= Math.hypot(to.x - start.x, to.y - start.y) > CLICK_SLACK;
      if (hasMoved) drag.move(to);
    };
    /** @type {(event: PointerEvent) => void} */
    const end = (event) => {
      ending.abort();
      if (!hasMoved && event.type === "pointerup") drag.click?.();
    };
    hideTip();
    element.setPointerCapture(down.pointerId);
    element.addEventListener("pointermove", move, { signal });
    element.addEventListener("pointerup", end, { signal });
    element.addEventListener("pointercancel", end, { signal });
  });
}

/** @type {(element: HTMLElement, turn: (event: WheelEvent, across: number, down: number) => void) => void} */
function onWheel(element, turn) {
  /** @type {(event: WheelEvent) => void} */
  const listener = (event) => {
    event.preventDefault();
    hideTip();
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : LINE_PIXELS;
    turn(event, event.deltaX * unit, event.deltaY * unit);
  };
  element.addEventListener("wheel", listener, { passive: false });
}

/** @type {(timeline: Timeline, start: Position) => Drag} */
function panning(timeline, start) {
  const { view } = timeline.app;
  const { from, until, first, last } = view.now;
  const rankHeight = (timeline.layout?.bottom || 1) / (last - first + 1);
  return {
    move({ x, y }) {
      const shift = times(until - from, (start.x - x) / timeline.plot.clientWidth);
      const ranks = Math.round((start.y - y) / rankHeight);
      view.change({
        from: from + shift,
        until: until + shift,
        first: first + ranks,
        last: last + ranks,
      });
    },
    click: () => timeline.select(timeline.pickAt(start)),
  };
}

/** @type {(timeline: Timeline, start: Position, takesAllRanks: boolean) => Drag} */
function marking(timeline, start, takesAllRanks) {
  const { view } = timeline.app;
  /** @type {(x: number) => bigint} */
  const timeAt = (x) => view.timeAt(clamp(x / timeline.plot.clientWidth, 0, 1));
  return {
    move({ x, y }) {
      const ends = [timeAt(start.x), timeAt(x)];
      const from = ends.reduce(lesser);
      const [upper, lower] = [Math.min(start.y, y), Math.max(start.y, y)].map((level) =>
        takesAllRanks ? undefined : timeline.layout?.laneAt(level)?.row,
      );
      const ranks = { first: upper?.first ?? view.now.first, last: lower?.last ?? view.now.last };
      view.change({ range: view.inside({ from, until: ends.reduce(greater), ...ranks }, 1n) });
    },
    click: () => view.change({ range: null }),
  };
}

/** @type {(timeline: Timeline) => void} */
export function followPointer(timeline) {
  const { plot } = timeline;
  const { view } = timeline.app;
  const labels = byId("labels");
  /** @type {(event: MouseEvent) => number} */
  const heightOf = (event) =>
    clamp(positionIn(plot, event).y / (timeline.layout?.bottom || 1), 0, 1);
  /** @type {(event: MouseEvent) => number} */
  const widthOf = (event) => positionIn(plot, event).x / plot.clientWidth;
  // A touchpad sends many small turns, and each alone would add or drop a whole rank.
  let saved = 0;
  /** @type {(event: WheelEvent, across: number, down: number) => void} */
  const turnRanks = (event, across, down) => {
    saved += down || across;
    if (Math.abs(saved) < 40) return;
    if (event.shiftKey) view.panRanks(clamp(saved / 600, -1, 1));
    else view.zoomRanks(Math.exp(clamp(saved / 300, -1, 1)), heightOf(event));
    saved = 0;
  };
  onWheel(labels, turnRanks);
  for (const element of [plot, byId("ruler")]) {
    onWheel(element, (event, across, down) => {
      if (event.altKey) turnRanks(event, across, down);
      else if (event.shiftKey) view.pan((across || down) / plot.clientWidth);
      else if (Math.abs(across) > Math.abs(down)) view.pan(across / plot.clientWidth);
      // A pinch comes as small turns with Ctrl held.
      else view.zoom(Math.exp(clamp(down / (event.ctrlKey ? 100 : 300), -1, 1)), widthOf(event));
    });
  }
  onDrag(plot, (start, { shiftKey }) =>
    shiftKey ? marking(timeline, start, false) : panning(timeline, start),
  );
  onDrag(byId("ruler"), (start) => marking(timeline, start, true));
  onDrag(labels, (start) => ({
    move: ({ y }) => timeline.markRanks(start.y, y),
  }));
  labels.addEventListener("pointerup", () => timeline.zoomToMarkedRanks());
  labels.addEventListener("dblclick", () => view.jump({ first: 0, last: view.whole.last }));
  plot.addEventListener("dblclick", (event) => timeline.zoomToSelection(widthOf(event)));
  plot.addEventListener("pointermove", (event) => {
    timeline.pointer = { across: widthOf(event), down: heightOf(event) };
    if (event.buttons === 0) timeline.hover(event);
  });
  plot.addEventListener("pointerleave", () => {
    timeline.pointer = { across: 0.5, down: 0.5 };
    hideTip();
  });
}

/**
 * Letters go by their place on the keyboard, so that WASD is a cross on every layout.
 * @type {(timeline: Timeline, more: Record<string, () => void>) => void}
 */
export function followKeys(timeline, more) {
  const { view } = timeline.app;
  /** @type {Record<string, () => void>} */
  const actions = {
    KeyW: () => view.zoom(0.75, timeline.pointer.across),
    KeyS: () => view.zoom(1 / 0.75, timeline.pointer.across),
    KeyA: () => view.pan(-0.1),
    KeyD: () => view.pan(0.1),
    KeyE: () => view.zoomRanks(0.5, timeline.pointer.down),
    KeyQ: () => view.zoomRanks(2, timeline.pointer.down),
    ArrowLeft: () => view.pan(-0.1),
    ArrowRight: () => view.pan(0.1),
    ArrowUp: () => view.panRanks(-0.2),
    ArrowDown: () => view.panRanks(0.2),
    KeyF: () => timeline.zoomToSelection(timeline.pointer.across),
    Digit0: () => view.jump(view.whole),
    Home: () => view.jump(view.whole),
    Escape: () => {
      timeline.select(null);
      view.change({ range: null, finding: 0 });
    },
    ...more,
  };
  addEventListener("keydown", (event) => {
    const isTyping = event.target instanceof HTMLInputElement && event.target.type === "search";
    const isElsewhere = view.now.tab !== "timeline" || document.querySelector("dialog[open]");
    const action = actions[event.key] ?? actions[event.code];
    if (!action || isTyping || isElsewhere || event.ctrlKey || event.metaKey || event.altKey)
      return;
    event.preventDefault();
    hideTip();
    action();
  });
}
