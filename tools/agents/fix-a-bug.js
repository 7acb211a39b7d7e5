// Plays the agent of docs/agents.md, whose first fix is too narrow. Run it in an empty folder, with patchlane on PATH.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { connect, startRepository, write } from "./standing.js";

const docs = new URL("../../docs/", import.meta.url);
const read = (path) => readFileSync(new URL(path, docs), "utf8");
const apply = (diff) => execFileSync("git", ["apply"], { input: read(`tutorial/${diff}`) });
const lines = (text) => text.replace(/ at [0-9a-f]{7}\./, "").split("\n");

/** The answer must have each line that the guide shows for that tool. */
function assertAsInTheGuide(tool, answer) {
  const shown = read("agents.md").split(`> ${tool}\n`)[1].split("\n```")[0];
  const missing = lines(shown).filter((line) => line !== "…" && !lines(answer).includes(line));
  assert.deepEqual(missing, []);
}

const names = readdirSync(new URL("tutorial/units", docs));
const { "fraction_test.go": test, ...project } = Object.fromEntries(names.map((name) => [name, read(`tutorial/units/${name}`)]));
startRepository(project);
const { client, finish } = await connect();

write({ "fraction_test.go": test });
assertAsInTheGuide("reproduce", await finish("reproduce"));

apply("narrow.diff");
const first = await finish("verify");
assert.match(first, /as before: Parse\("1\.5m"\)/);
assertAsInTheGuide("verify", first);

apply("wider.diff");
const last = await finish("verify");
assert.match(last, /^Verdict: verified/);
assert.doesNotMatch(last, /as before: Parse\("1\.5m"\)/);
await client.close();
