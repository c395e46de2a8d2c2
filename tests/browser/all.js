// One process, so that the tests share a browser.
import "./timeline.test.js";
import "./tabs.test.js";
import "./findings.test.js";
