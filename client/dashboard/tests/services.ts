import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fixture, Server } from "./server";

/** The stand-ins that dashboard_test.go runs. */
interface Services {
  modelUrl: string;
  chalk: Record<string, string>;
  githubUrl: string;
  githubRepository: string;
  githubToken: string;
}

/** A server with a priced model that mends the shop, a judge, Chalk, a case set, and a target "hosted" on GitHub. */
export function connectedServer() {
  const services = JSON.parse(process.env.TEST_SERVICES ?? "") as Services;
  const github = { repository: services.githubRepository, api_url: services.githubUrl, token_env: "FORGE_TOKEN" };
  const server = new Server(
    (folder) => ({
      engineers: { model: { url: services.modelUrl, name: "scripted", price: { input: 3, output: 15 } } },
      benchmark: { case_sets: { shop: "cases" } },
      targets: { hosted: { path: "hosted", deliver: { remote: join(folder, "remote.git"), github } } },
    }),
    { ...services.chalk, FORGE_TOKEN: services.githubToken },
  );
  const git = `cp -r shop hosted; cd hosted; git init -q -b main; git add .
    git -c user.name=t -c user.email=t@example.com commit -qm start; git clone -q --bare . ../remote.git`;
  execFileSync("sh", ["-ec", git], { cwd: server.folder });
  writeCases(server.folder);
  return server;
}

function writeCases(folder: string) {
  const variant = {
    id: "default",
    file: "shop.go",
    find: "cents >= 5000",
    replace: "cents > 5000",
    root_cause: "The bound is left out.",
  };
  const files = {
    "sound/go.mod": fixture("shop/go.mod"),
    "sound/shop.go": fixture("shop/shop.go").toString().replace(variant.replace, variant.find),
    "cases/cases.yaml": "project: ../sound",
    "cases/shipping/case.yaml": JSON.stringify({
      severity: 2,
      tests: ["TestFiftyDollarsShipsFree"],
      symptom: { title: "Free shipping starts a cent late" },
      variants: [variant],
    }),
    "cases/shipping/_incident/shop_test.go": fixture("shop/shop_test.go"),
    "cases/shipping/_held-out/large_test.go": fixture("held-out/large_test.go"),
  };
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
}

/** Settings that make the stand-in model the default engineer. */
export const withModel = () => ({
  engineers: { model: { url: (JSON.parse(process.env.TEST_SERVICES ?? "") as Services).modelUrl, name: "scripted" } },
});
