/** What the log lacks, beside the figures that are the worse for it. */
/** @import { Run } from "./types.js" */
/** @import { Child } from "./dom.js" */
import { make } from "./dom.js";

/** @type {(run: Run) => Child} */
export const lacksCaveat = ({ lacks }) =>
  lacks.length > 0 &&
  make(
    "p",
    "caveat",
    make("strong", "", "The log is incomplete. "),
    `${lacks.join(" ")} The figures are only of the records that it has.`,
  );
