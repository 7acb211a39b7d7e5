import { expect } from "@playwright/test";
import { button, expectState, inspect, region, signIn, test } from "./fixtures";
import { fixture, listen, Server } from "./server";
import { withModel } from "./services";

test("transfers that arrive during a decision, and a failed delivery, are on the first screen", async ({ page }) => {
  using receiver = await listen((_, response) => response.writeHead(410).end());
  const webhooks = [{ url: receiver.url, secret_env: "SECRET", events: ["incident.resolved"] }];
  await using server = await new Server({ ...withModel(), webhooks }, { SECRET: `whsec_${"A".repeat(32)}` }).start();
  const report = (id: string, amountCents: number) =>
    server.report({
      dedupKey: "shipping",
      transactions: [{ id, customerId: "customer-one", amountCents, currency: "EUR" }],
    });
  await signIn(page, server, "approver", `/incidents/${await report("transfer-one", 100)}`);
  await expectState(page, "Awaiting approval");
  await button(page, "Approve").click();
  await report("transfer-two", 250);
  await expect(page.getByRole("dialog")).toContainText("1 more transfer arrived");
  await button(page, "Approve patch").click();
  await expect(page.getByText("did not cover 1 later transfer (EUR 2.50)")).toBeInViewport();
  await expect(page.getByRole("alert").filter({ hasText: /webhook .* failed.*410/ })).toBeInViewport();
  await inspect(page, "alerts");

  await page.getByRole("link", { name: "Replay" }).click();
  await button(page, "Pause").click();
  await page.getByLabel("Position").press("Home");
  await expect(region(page, "To reverse")).toContainText("EUR 1.00 in 1 transfer");
  await expect(page.getByRole("main")).not.toContainText(/transfer-two|EUR 2\.50|410/);
});

test("a patch is shown whole with its files and flags, and a dialog says who decided first", async ({
  page,
  server,
}) => {
  const added = (name: string) =>
    `--- /dev/null\n+++ b/${name}.go\n@@ -0,0 +1,5 @@\n+package shop\n+\n+func ${name}() int {\n+\treturn 1\n+}\n`;
  const id = server.raise(fixture("right.diff").toString() + ["one", "two", "three", "four"].map(added).join(""));
  await signIn(page, server, "approver", `/incidents/${id}`);
  await expectState(page, "Awaiting approval");
  const contents = page.getByRole("list", { name: "Files and flags" });
  await expect(contents).toContainText("shop.go");
  await expect(contents).toContainText("uncovered line four.go:");
  const [shown, whole] = await page
    .getByRole("group", { name: "Diff" })
    .evaluate((diff) => [diff.clientHeight, diff.scrollHeight]);
  expect(whole).toBeGreaterThan(560);
  expect(shown).toBe(whole);
  await inspect(page, "flags");

  await button(page, "Approve").click();
  type Shown = { incident: { patch: { sha256: string }; verification: { hashes: { after: string } } } };
  const { patch, verification } = (await server.call<Shown>("GetIncident", { incidentId: id })).incident;
  await server.call("Reject", { incidentId: id, patchSha256: patch.sha256, treeSha256: verification.hashes.after });
  await server.call("RetryIncident", { incidentId: id, engineers: ["external"] });
  await expect(page.locator(".page-heading")).toContainText("Run 2");
  await expect(page.getByRole("dialog")).toContainText("monitor rejected this patch while you had it open");
  await expect(button(page, "Approve patch")).toBeDisabled();
});

test("every page says when the server has gone, and when it is back", async ({ page }) => {
  await using server = await new Server({ workers: 0 }).start();
  const id = await server.report({});
  await server.call("CancelIncident", { incidentId: id });
  await signIn(page, server, "admin", `/incidents/${id}`);
  await expectState(page, "Cancelled");
  await server.stop();
  const notice = page.getByText("This page is no longer live");
  await expect(notice).toBeInViewport();
  await inspect(page, "not-live");
  for (const name of ["New finding", "Incidents"]) {
    await page.getByRole("navigation").getByRole("link", { name }).click();
    await expect(notice).toBeInViewport();
  }
  await server.start();
  await expect(notice).toBeHidden();
});
