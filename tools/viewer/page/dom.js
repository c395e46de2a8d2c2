/** Builds elements. A string always becomes a text node, so text from a log is never markup. */

/** @typedef {Node | string | false | null | undefined} Child */

/** @type {(parent: Element, ...children: Child[]) => void} */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.filter((child) => child !== false && child != null));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  fill(element, ...children);
  return element;
}

/** @type {(label: Child, action: () => void, className?: string) => HTMLButtonElement} */
export function button(label, action, className = "") {
  const element = make("button", className, label);
  element.addEventListener("click", action);
  return element;
}

/** @type {(id: string) => HTMLElement} */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {(id: string, action: () => void) => void} */
export const onClick = (id, action) => byId(id).addEventListener("click", action);

/** @type {(...children: Child[]) => HTMLElement} */
export const faintLine = (...children) => make("p", "faint", ...children);

/** @type {(...children: Child[]) => HTMLElement} */
export const caveatLine = (...children) => make("p", "caveat", ...children);

/** @type {(color: string, className?: string) => HTMLElement} */
export function swatch(color, className = "") {
  const element = make("span", `swatch ${className}`);
  element.style.background = color;
  return element;
}

/** @type {(share: number, color?: string) => HTMLElement} */
export function bar(share, color = "") {
  const filled = make("span", "");
  filled.style.width = `${Math.min(share, 1) * 100}%`;
  filled.style.background = color;
  return make("span", "bar", filled);
}

/** @type {(headings: Child[], rows: Child[][]) => HTMLTableElement} */
export function table(headings, rows) {
  const body = make("tbody", "");
  for (const cells of rows) body.append(make("tr", "", ...cells.map((c) => make("td", "", c))));
  const head = make("tr", "", ...headings.map((heading) => make("th", "", heading)));
  return make("table", "", make("thead", "", head), body);
}

/** @type {(pairs: [string, Child][]) => HTMLElement} */
export const facts = (pairs) =>
  make("dl", "", ...pairs.flatMap(([key, value]) => [make("dt", "", key), make("dd", "", value)]));

/**
 * Stands in for what is loading, empty or broken.
 * @type {(kind: "busy" | "empty" | "error", title: string, ...more: Child[]) => HTMLElement}
 */
export function notice(kind, title, ...more) {
  const lines = more.map((line) => line && make("p", "", line));
  const element = make("div", `notice ${kind}`, make("strong", "", title), ...lines);
  element.setAttribute("role", kind === "error" ? "alert" : "status");
  return element;
}

/** @type {(holder: Element, title: string, error: unknown, retry: () => void) => void} */
export function showFailure(holder, title, error, retry) {
  const cause = error instanceof Error ? error.message : String(error);
  fill(holder, notice("error", title, cause, button("Try again", retry)));
}

/** @type {(event: MouseEvent, ...content: Child[]) => void} */
export function showTip(event, ...content) {
  const tip = byId("tip");
  fill(tip, ...content);
  tip.hidden = false;
  const { clientX: x, clientY: y } = event;
  const left = x + tip.offsetWidth + 24 > innerWidth ? x - tip.offsetWidth - 12 : x + 14;
  const top = y + tip.offsetHeight + 24 > innerHeight ? y - tip.offsetHeight - 12 : y + 14;
  tip.style.transform = `translate(${Math.max(left, 0)}px, ${Math.max(top, 0)}px)`;
}

/** @type {() => void} */
export function hideTip() {
  byId("tip").hidden = true;
}
