/** Ends the report with "N passed, N failed", as the other tests do. */
export default async function* tally(events) {
  let [passed, failed] = [0, 0];
  for await (const { type, data } of events) {
    if (type === "test:pass" && !data.skip) passed++;
    if (type === "test:fail") {
      failed++;
      const error = data.details.error.cause ?? data.details.error;
      yield `FAIL browser: ${data.name}\n${error.stack ?? error}\n`;
    }
  }
  if (passed === 0) process.exitCode = 1;
  yield `${passed} passed, ${failed} failed\n`;
}
