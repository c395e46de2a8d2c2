import assert from "node:assert/strict";
import { mpelog, pageTest } from "./rig.js";

pageTest(
  "a hang comes first, and figures that lack records say so",
  { log: "hung", hash: "#tab=findings" },
  async (user) => {
    const { page } = user;
    const { findings, caveats } = JSON.parse(mpelog("analyze", "hung.slog", "--json"));
    await page.waitForSelector(".finding");
    assert.deepEqual(await page.locator(".finding li").allTextContents(), findings[0].details);
    assert.match(await page.textContent(".finding"), /deadlock: ranks 0-1/);
    assert.deepEqual(
      await page.locator("#findings .tile strong").allTextContents(),
      Array(5).fill("unknown"),
    );
    const shown = await page.locator("#findings .caveat").allTextContents();
    for (const list of [findings[0].caveats, caveats.efficiency, caveats.critical_path]) {
      assert.ok(shown.includes(`Caveat: ${list.join("; ")}.`), list.join());
    }
    await page.click(".finding button");
    const { from, until } = await user.window();
    assert.ok(from <= BigInt(findings[0].from_ns) && until >= BigInt(findings[0].until_ns));
  },
);

pageTest(
  "a finding shows its cause and the code, above the hottest functions",
  { log: "uneven", hash: "#tab=findings" },
  async ({ page }) => {
    await page.waitForSelector(".finding");
    assert.match(await page.textContent(".finding"), /90.0 ms more in chemistry .*solver.c:41/);
    assert.match(await page.textContent("#findings table"), /chemistry.*110 ms/);
  },
);
