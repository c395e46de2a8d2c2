import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { directory, mpelog, pageTest, printed } from "./rig.js";

const maker = fileURLToPath(new URL("../tool/lacking_logs.py", import.meta.url));
execFileSync(process.env.PYTHON, ["-B", maker, directory]);

const MARKUP = "</script><img src=x onerror=document.title='hacked'><!--";

async function followFinding(user, log) {
  const { page } = user;
  const { findings } = JSON.parse(mpelog("analyze", `${log}.slog`, "--json"));
  const index = findings.findIndex(({ kind }) => kind === "late_sender");
  const card = `.finding:nth-of-type(${index + 1})`;
  await page.click("#tab-findings");
  await page.waitForSelector(".finding");
  const { title, Who, Cause } = await user.facts(card);
  assert.deepEqual([title, Who, Cause.slice(0, 6)], [findings[index].title, "rank 3", "rank 2"]);
  await page.click(`${card} button`);
  const length = ({ start, end }) => Number(end - start);
  const [longest] = printed(log, "--name=MPI_Recv").sort((a, b) => length(b) - length(a));
  await user.expectDetails(longest);
  const { from, until } = await user.window();
  assert.ok(from < longest.start && until > longest.end && until - from < 500n);
}

pageTest(
  "a finding leads to its longest wait, and the path is drawn",
  { log: "ring" },
  async (user) => {
    await followFinding(user, "ring");
    const { from, until } = await user.window();
    const pathColors = async (rank) => {
      const pixels = await user.pixels(await user.place((from + until) / 2n, rank, 0.5), 1, 1);
      return pixels.filter((pixel) => pixel === "194,18,138").length;
    };
    assert.equal(await pathColors(2), 0);
    await user.page.check("#show-path");
    assert.deepEqual([await pathColors(2), await pathColors(3)], [1, 0]);
  },
);

const SHORTENED = { log: "long_ring", ways: ["report"], options: ["--max-size=500kB"] };

pageTest("a shortened report has single calls at its finding", SHORTENED, async (user) => {
  assert.match(await user.page.textContent("#remarks"), /Share of time.*only where the strip/);
  await followFinding(user, "long_ring");
  assert.match(await user.page.textContent("#remarks"), /Single calls/);
});

pageTest("a report leads to a cause far away", { ...SHORTENED, log: "scattered" }, async (user) => {
  const { page } = user;
  await page.click("#tab-findings");
  await page.click(".finding:has-text('rank 74') button");
  await page.waitForSelector('[data-row^="11."] .role.waits');
  await page.click("text=Show rank 74");
  await page.waitForSelector('[data-row^="74."] .role.cause');
  const work = printed("scattered", "--ranks=74").find(({ text }) => text === "step 750");
  await page.uncheck("#show-arrows");
  await page.mouse.click(...(await user.middleOf(work)));
  await user.expectDetails(work);
});

pageTest(
  "the profile, flame graph and matrix",
  { log: "example", hash: "#tab=profile" },
  async (user) => {
    const { page } = user;
    const expected = JSON.parse(mpelog("stats", "example.slog", "--json"))
      .names.filter(({ kind }) => kind === "state")
      .map(({ name, calls }) => [name, String(calls)]);
    assert.deepEqual(
      (await user.rows("#profile .states")).map((row) => [row[0], row[4]]),
      expected,
    );
    const widthOf = async (name) =>
      (await page.locator(`.frame[aria-label="${name}"]`).boundingBox()).width;
    const whole = await widthOf("All ranks");
    assert.ok(Math.abs((await widthOf("solve")) / whole - 1300 / 3000) < 0.002);
    await page.click(".frame[aria-label=solve]");
    assert.ok(Math.abs((await widthOf("MPI_Send")) / whole - 120 / 1300) < 0.002);
    await page.click("#tab-matrix");
    assert.deepEqual(await user.rows("#matrix"), [
      ["0 → 1", "1", "80 B"],
      ["1 → 0", "1", "80 B"],
    ]);
    await page.hover("#matrix canvas", { position: { x: 64 + 140 + 70, y: 48 + 70 } });
    const { From, To, Bytes } = await user.facts("#tip");
    assert.deepEqual([From, To, Bytes], ["rank 0", "rank 1", "80 B"]);
  },
);

pageTest("shares are those of stats", { log: "real" }, async (user) => {
  const { page } = user;
  const lines = mpelog("stats", "real.slog", "--tree").split("\n");
  const shareOf = (label) => lines.find((line) => line.endsWith(` ${label}`)).match(/\S+/)[0];
  const legend = await page.textContent('#legend [title="MPI_Init"] .amount');
  assert.equal(legend.replace("≈\u2009", ""), shareOf("MPI_Init"));
  await page.click("#tab-profile");
  const rows = await user.rows("#profile .states");
  assert.equal(rows.find(([name]) => name === "MPI_Init")[2], shareOf("MPI_Init"));
  const [outside] = JSON.parse(mpelog("stats", "real.slog", "--json")).outside_mpi;
  const [label, time] = await page.locator("#profile .outside td").allTextContents();
  assert.equal(label, "(outside MPI)");
  const scale = { ns: 1, µs: 1e3, ms: 1e6 }[time.split(" ")[1]];
  assert.ok(Math.abs((parseFloat(time) * scale) / outside.exclusive_ns - 1) < 0.01);
});

pageTest("a log that lacks calls says so", { log: "excluded" }, async ({ page }) => {
  assert.equal(await page.textContent("#warnings"), "Incomplete log");
  assert.match(await page.textContent("#remarks"), /^The log is incomplete/);
  await page.click("#tab-profile");
  assert.match(await page.textContent("#profile .caveat"), /left out the family send/);
  assert.match(await page.textContent("#profile .outside"), /^\(in no logged call\)/);
  await page.click("#tab-matrix");
  assert.match(await page.textContent("#matrix .notice.empty"), /does not tell whether/);
});

pageTest("one-sided traffic", { log: "one_sided", hash: "#tab=matrix" }, async (user) => {
  assert.deepEqual(await user.rows("#matrix"), [
    ["0 → 1", "3", "1.18 KiB"],
    ["2 → 0", "1", "30 B"],
  ]);
  assert.match(await user.page.textContent("#matrix"), /Not in the matrix: 5.00 KiB in 3 calls/);
  await user.page.click("text=Point-to-point");
  assert.deepEqual(await user.rows("#matrix"), [["0 → 1", "1", "8 B"]]);
});

pageTest("markup in a log is text everywhere", { log: "markup" }, async (user) => {
  const { page } = user;
  await page.mouse.click(...(await user.place(400n, 0)));
  const { title, Text, Comm } = await user.facts();
  assert.deepEqual([title, Text, Comm], [MARKUP, MARKUP, `0 (${MARKUP})`]);
  await page.click("#tab-profile");
  await page.locator(".frame", { hasText: MARKUP }).hover();
  for (const part of ["#legend", "#labels", "#about", "#profile table", ".flame", "#tip"]) {
    assert.ok((await page.textContent(part)).includes(MARKUP), part);
  }
  assert.deepEqual(
    [await page.locator("img").count(), await page.title()],
    [0, "markup.slog – mpelog"],
  );
});

pageTest("an empty log says so on each tab", { log: "empty" }, async ({ page }) => {
  assert.match(await page.textContent("#plot-notice"), /no records/);
  for (const tab of ["findings", "profile", "matrix"]) {
    await page.click(`#tab-${tab}`);
    await page.waitForSelector(`#${tab} .notice.empty`);
  }
});
