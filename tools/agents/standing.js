// What the scripts that play a coding agent share: a repository, and the official client on `patchlane mcp`.
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

/** Writes files in the current folder. @param {Record<string, string>} files */
export function write(files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
  }
}

/** Makes the current folder a repository with one commit. @param {Record<string, string>} files */
export function startRepository(files) {
  write(files);
  execFileSync("sh", ["-ec", "git init -q -b main; git add .; git commit -qm start"]);
}

/** Starts the server in the current folder. @param {string[]} flags */
export async function connect(...flags) {
  const client = new Client({ name: "scripted-agent", version: "1" });
  await client.connect(new StdioClientTransport({ command: "patchlane", args: ["mcp", ...flags], env: { ...process.env } }));

  /** Makes one call, and prints it with its answer. */
  async function call(name, input = {}, options = {}) {
    const { content } = await client.callTool({ name, arguments: input }, undefined, options);
    console.log(`> ${name}\n${content[0].text}\n`);
    return content[0].text;
  }

  /** Calls for as long as the server asks to be called again. */
  async function finish(name, input) {
    const answer = await call(name, input);
    return answer.startsWith("Still running") ? finish(name, input) : answer;
  }
  return { client, call, finish };
}
