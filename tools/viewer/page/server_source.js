/** Asks `mpelog view`. */
/** @import { Area, Progress, Source } from "./types.js" */
import { runList } from "./numbers.js";
import { STATE, readRecord } from "./records.js";
import { addRecords, attributesOf, readFrame } from "./scene.js";

const POLL_MS = [30, 100, 250, 500];

/** @type {(route: string, values?: Record<string, unknown>) => Promise<any>} */
async function ask(route, values = {}) {
  const query = new URLSearchParams(Object.entries(values).map(([k, v]) => [k, String(v)]));
  const token = location.pathname.split("/")[1];
  const response = await fetch(`/${token}/${route}?${query}`).catch(() => {
    throw new Error("mpelog view does not answer. It has stopped, or the ssh tunnel has closed.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** @type {(route: string, progress: Progress) => Promise<any>} */
async function awaitBackgroundJob(route, progress) {
  for (let round = 0; ; round++) {
    const answer = await ask(route);
    if (answer.working === undefined) return answer;
    progress(answer.working);
    await new Promise((resume) => setTimeout(resume, POLL_MS[round] ?? POLL_MS.at(-1)));
  }
}

/** @type {(area: Area) => Area} */
const areaOf = ({ from, until, first, last }) => ({ from, until, first, last });

/** @type {Source["profile"]} */
const profile = (area) => ask("range", areaOf(area));

/** @type {() => Promise<Source>} */
export async function serverSource() {
  const run = await ask("run");
  const attributes = attributesOf(run);
  return {
    run,
    details: null,
    isLive: true,
    async scene(request) {
      const { width, rows, hidden } = request;
      const answer = await ask("scene", { ...areaOf(request), width, rows, hide: runList(hidden) });
      const scene = readFrame(answer);
      addRecords(scene, answer.records.map(readRecord), attributes);
      // Hidden records are left out, so their time would seem to be their parents'.
      if (scene.hasRecords && hidden.size > 0) {
        const states = (await profile(request)).rows.filter(({ kind }) => kind === STATE);
        scene.shares = new Map(states.map((row) => [row.name, { ns: row.exclusive_ns }]));
      }
      return scene;
    },
    async search({ text, place, backward, hidden }) {
      const step = await ask("search", {
        text,
        at: place.start_ns,
        passed: place.passed,
        backward: Number(backward),
        first: 0,
        last: run.ranks - 1,
        hide: runList(hidden),
      });
      return { ...step, record: step.record && readRecord(step.record) };
    },
    profile,
    matrix: (square) => ask("matrix", square),
    site: (id) => ask("site", { id }),
    analysis: (progress) => awaitBackgroundJob("analysis", progress),
    trees: () => awaitBackgroundJob("trees", () => {}),
  };
}
