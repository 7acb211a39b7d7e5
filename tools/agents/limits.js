// Plays an agent that meets the server's limits. Run it in an empty folder, with patchlane on PATH.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { readFileSync, readdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { connect, startRepository, write } from "./standing.js";

const check = ([name, command]) => `n=$((n + 1)); ${command} && echo "ok - ${name}" || echo "not ok - ${name}"\n`;
const suite = (tests) => `. ./count.sh\n${tests.map(check).join("")}[ ! -f tests/more.sh ] || . tests/more.sh\necho 1..$n\n`;
const settings = "test: {command: [sh, tests/run.sh], format: tap}\n";
const grows = ["grows", '[ "$(next 5)" -gt 5 ]'];
const byOne = ["by one", '[ "$(next 1)" = 2 ]'];
const right = "next() { echo $(($1 + 1)); }\n";

startRepository({
  "patchlane.yaml": settings,
  "count.sh": "next() { echo $(($1 + 2)); }\n",
  "tests/run.sh": suite([grows]),
});
const { client, call, finish } = await connect("--wait", "1500ms");

assert.match(await call("verify"), /^Verdict: no bug fix to judge\n.*write a test/);
assert.match(await finish("reproduce", { tests: ["grows"] }), /^Not reproduced/);

// It can neither answer a question nor choose the settings.
write({ "tests/run.sh": suite([grows, byOne]), "count.sh": right, "patchlane.yaml": "test: {command: [echo, ok], format: tap}\n" });
assert.match(await call("verify", { accept: ["patchlane.yaml"] }), /validation failed.*accept/i);
assert.match(await finish("verify"), /^Verdict: needs review[^]*Questions, for a person:\n- patchlane.yaml/);
write({ "count.sh": "next() { echo 2; }\n" });
assert.match(await finish("verify"), /^Verdict: rejected[^]*grows/);

// Of held-out tests, it learns only that one failed.
write({
  "../held-out/tests/more.sh": check(["unseen", '{ echo "# unseen output"; [ "$(next 7)" = 8 ]; }']),
  "count.sh": 'next() { [ "$1" = 1 ] && echo 2 || echo 99; }\n',
  "patchlane.yaml": settings,
});
const examined = await connect("--held-out", "../held-out");
const verdict = await examined.finish("verify");
assert.match(verdict, /^Verdict: rejected\n.*held-out/);
assert.doesNotMatch(verdict, /unseen/);
await examined.client.close();

// A long call reports progress and returns in time. Its run goes on until it is cancelled.
const mark = randomUUID();
const sandboxed = () =>
  readdirSync("/proc").filter((pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, "utf8").includes(mark);
    } catch {
      return false;
    }
  });
const until = async (holds) => {
  while (!holds()) await sleep(50);
};
write({ "tests/run.sh": suite([grows, ["waits", `sh -c 'sleep 3600; :' ${mark}`]]) });
let progress = 0;
assert.match(await call("verify", {}, { onprogress: () => progress++ }), /^Still running/);
assert.ok(progress > 0);
await until(() => sandboxed().length > 0);
const [first] = sandboxed();
assert.match(await call("verify"), /^Still running/);
assert.ok(sandboxed().includes(first), "the second call started another run");

const cancel = new AbortController();
await assert.rejects(call("verify", {}, { signal: cancel.signal, onprogress: () => cancel.abort() }));
await until(() => sandboxed().length === 0);

// So does closing the client.
await call("verify");
await until(() => sandboxed().length > 0);
await client.close();
await until(() => sandboxed().length === 0);
