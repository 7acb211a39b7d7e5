// Drives the fake with Daytona's own client, which shares no code or assumption with ours.
import assert from "node:assert/strict";
import { Daytona, Image } from "@daytonaio/sdk";

const [apiUrl, apiKey] = process.argv.slice(2);
const daytona = new Daytona({ apiUrl, apiKey });

const image = Image.base("debian:12-slim").runCommands("echo built >/built");
await daytona.snapshot.create({ name: "from-the-sdk", image });
const sandbox = await daytona.create({
  snapshot: "from-the-sdk",
  name: "named",
  labels: { owner: "sdk" },
  networkBlockAll: true,
  autoStopInterval: 5,
  autoDeleteInterval: 0,
});
assert.equal(sandbox.state, "started");
assert.equal(sandbox.networkBlockAll, true);
assert.equal((await daytona.get("named")).id, sandbox.id);

await sandbox.fs.uploadFiles([
  { source: Buffer.from("one "), destination: "/data/a" },
  { source: Buffer.from("two "), destination: "/data/deep/b" },
]);
const ran = await sandbox.process.executeCommand("cat a deep/b /built; echo $WORD >&2; exit 3", "/data", { WORD: "three" }, 60);
assert.deepEqual([ran.exitCode, ran.result], [3, "one two built\nthree\n"]);
await assert.rejects(sandbox.process.executeCommand("sleep 60", "/", {}, 1), (error) => error.statusCode === 408);

const listed = [];
for await (const found of daytona.list({ labels: { owner: "sdk" } })) listed.push(found.id);
assert.deepEqual(listed, [sandbox.id]);

await sandbox.delete();
await assert.rejects(daytona.get(sandbox.id), (error) => error.statusCode === 404);
process.exit(0);
