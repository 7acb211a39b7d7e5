import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

const { TEST_BINARY: binary = "", TEST_SNAPSHOTS: snapshots, TEST_FIXTURES: fixtures = "", PATH, HOME } = process.env;

export const fixture = (name: string) => readFileSync(join(fixtures, name));

/** The real binary, with a data folder of its own. "shop" has held-out tests and "kiosk" has none. */
export class Server {
  url = "";
  private admin = "";
  private process?: ChildProcess;
  private folder = mkdtempSync(join(tmpdir(), "patchlane-"));
  private env = { PATH, HOME, PATCHLANE_DATA: this.folder, PATCHLANE_CONFIG: join(this.folder, "config.json") };

  constructor(settings = {}) {
    const path = join(fixtures, "shop");
    const targets = { shop: { path, held_out: join(fixtures, "held-out") }, kiosk: { path } };
    writeFileSync(
      this.env.PATCHLANE_CONFIG,
      JSON.stringify({ cache_dir: snapshots, drain: "0s", examples: 0, log_level: "error", targets, ...settings }),
    );
  }

  async start() {
    const listen = this.url ? new URL(this.url).host : "127.0.0.1:0";
    const child = spawn(binary, ["serve", "--json", "--listen", listen], {
      env: this.env,
      stdio: ["ignore", "pipe", "inherit"],
    });
    this.process = child;
    for await (const line of createInterface(child.stdout)) {
      this.url = (JSON.parse(line) as { url: string }).url;
      this.admin ||= this.token("admin", "monitor");
      return this;
    }
    throw new Error("the server did not start");
  }

  async stop() {
    if (this.process?.kill()) await once(this.process, "exit");
  }

  async [Symbol.asyncDispose]() {
    await this.stop();
    rmSync(this.folder, { recursive: true });
  }

  /** Runs a command as an admin. */
  run(args: string[], input?: Buffer | string) {
    const env = { ...this.env, PATCHLANE_URL: this.url, PATCHLANE_TOKEN: this.admin };
    return execFileSync(binary, args, { env, input, encoding: "utf8", maxBuffer: 1 << 28 }).trim();
  }

  token(role: string, name = `${role}-${randomUUID().slice(0, 4)}`) {
    return this.run(["token", "create", name, "--role", role]);
  }

  /** Raises the shop's bug, with a patch to judge. */
  raise(
    patch: Buffer | string,
    { target = "shop", title = "Free shipping starts a cent late", test = "TestFiftyDollarsShipsFree" } = {},
  ) {
    return this.run(["trigger", "--target", target, "--title", title, "--test", test, "--patch", "-"], patch);
  }
}
