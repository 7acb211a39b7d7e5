import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

const { TEST_BINARY: binary = "", TEST_SNAPSHOTS: snapshots, TEST_FIXTURES: fixtures = "", PATH, HOME } = process.env;

export const failingTest = "TestFiftyDollarsShipsFree";

export const fixture = (name: string) => readFileSync(join(fixtures, name));

/** The right patch, with another condition in place of its own. */
export const patchTo = (condition: string) => fixture("right.diff").toString().replace("cents >= 5000", condition);

export const base64 = (text: string) => Buffer.from(text).toString("base64");

/** Serves on loopback until it is disposed of. */
export async function listen(handle: RequestListener) {
  const server = createServer(handle).listen(0, "127.0.0.1");
  await once(server, "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    [Symbol.dispose]: () => server.close().closeAllConnections(),
  };
}

type Settings = Record<string, unknown> & { targets?: object };

/** The real binary, with a data folder of its own. "shop" has held-out tests and "kiosk" has none. */
export class Server {
  url = "";
  private admin = "";
  private process?: ChildProcess;
  readonly folder = mkdtempSync(join(tmpdir(), "patchlane-"));
  /** A copy of the shop that is this server's own. */
  readonly project = join(this.folder, "shop");
  private env = {
    PATH,
    HOME,
    PATCHLANE_DATA: join(this.folder, "data"),
    PATCHLANE_CONFIG: join(this.folder, "config.json"),
  };

  /** Settings that name files in the server's folder can be a function of it. */
  constructor(given: Settings | ((folder: string) => Settings) = {}, variables: Record<string, string> = {}) {
    const settings = typeof given === "function" ? given(this.folder) : given;
    const path = this.project;
    cpSync(join(fixtures, "shop"), path, { recursive: true });
    const targets = { shop: { path, held_out: join(fixtures, "held-out") }, kiosk: { path }, ...settings.targets };
    Object.assign(this.env, variables);
    writeFileSync(
      this.env.PATCHLANE_CONFIG,
      JSON.stringify({ cache_dir: snapshots, drain: "0s", examples: 0, log_level: "error", ...settings, targets }),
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

  /** Calls the API as an admin, in JSON. */
  async call<T>(method: string, request: object): Promise<T> {
    const response = await fetch(`${this.url}/patchlane.v1.PatchlaneService/${method}`, {
      method: "POST",
      headers: { Authorization: `Bearer ${this.admin}`, "Content-Type": "application/json" },
      body: JSON.stringify(request),
    });
    if (!response.ok) throw new Error(await response.text());
    return (await response.json()) as T;
  }

  /** Raises the shop's bug, for an engineer to mend. */
  async report(finding: object, engineers: string[] = []) {
    const bug = {
      target: "kiosk",
      title: "Free shipping starts a cent late",
      reproducer: { tests: { names: [failingTest] } },
    };
    const request = { finding: { ...bug, ...finding }, engineers };
    return (await this.call<{ incident: { id: string } }>("TriggerIncident", request)).incident.id;
  }

  token(role: string, name = `${role}-${randomUUID().slice(0, 4)}`) {
    return this.run(["token", "create", name, "--role", role]);
  }

  /** Raises the shop's bug, with a patch to judge. */
  raise(
    patch: Buffer | string,
    { target = "shop", title = "Free shipping starts a cent late", test = failingTest } = {},
  ) {
    return this.run(["trigger", "--target", target, "--title", title, "--test", test, "--patch", "-"], patch);
  }
}
