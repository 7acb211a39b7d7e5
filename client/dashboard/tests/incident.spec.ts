import { expect } from "@playwright/test";
import { button, expectState, inspect, region, signIn, test } from "./fixtures";
import { fixture, Server } from "./server";

test("markup in a finding and its patch stays text, and its author cannot approve it", async ({ page, server }) => {
  const markup = '<img src=x onerror="document.title=1"><b id="injected">bold</b>';
  const patch = fixture("right.diff").toString().replace(">= 5000", `>= 5000 // ${markup} \u202eevil`);
  await signIn(page, server, "admin", "/finding");
  await page.getByLabel("Target").selectOption("kiosk");
  await expect(page.getByLabel("Tests that fail").last()).toBeVisible();
  await inspect(page, "finding");
  for (const name of ["Title", "Description", "Evidence"]) await page.getByRole("textbox", { name }).fill(markup);
  await page.getByRole("textbox", { name: "Tests that fail" }).fill("TestFiftyDollarsShipsFree\n");
  await page
    .getByLabel("Your own patch")
    .setInputFiles({ name: "fix.diff", mimeType: "text/plain", buffer: Buffer.from(patch) });
  await expect(button(page, "Remove fix.diff")).toBeVisible();
  await button(page, "Raise the finding").click();

  await expectState(page, "Awaiting approval");
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(markup);
  await expect(page.getByRole("group", { name: "Diff" })).toContainText(`${markup} ⟨U+202E⟩evil`);
  await expect(page.locator("main img, #injected")).toHaveCount(0);
  await expect(region(page, "Verdict")).toContainText("Verified · visible tests only");
  await expect(region(page, "Verdict")).toContainText("Missing: “Held-out tests”");
  await expect(region(page, "Verdict")).toContainText("someone else must approve");
  await expect(button(page, "Approve")).toHaveCount(0);
  await inspect(page, "visible-only");
  await button(page, "Reject").click();
  await button(page, "Reject patch").click();
  await expectState(page, "Declined");
});

test("rejected and inconclusive look different, and a retry can mend the reproducer", async ({ page, server }) => {
  const rejected = server.raise(fixture("fitted.diff"), { title: "An order of exactly $50.00 pays for shipping" });
  const inconclusive = server.raise(fixture("right.diff"), { test: "TestSmallOrderPays" });
  await signIn(page, server, "approver", `/incidents/${rejected}`);
  await expectState(page, "Unfixed");
  await expect(region(page, "Verdict")).toContainText("Did not hold: “Held-out tests”");
  await expect(region(page, "Verdict")).toHaveCSS("border-top-style", "solid");
  await inspect(page, "rejected");

  await page.goto(`${server.url}/incidents/${inconclusive}`);
  await expectState(page, "Inconclusive");
  await expect(region(page, "Verdict")).toHaveCSS("border-top-style", "dashed");
  await inspect(page, "inconclusive");
  await button(page, "Retry").click();
  await page.getByRole("combobox", { name: "Reproducer" }).selectOption("tests");
  await page.getByRole("textbox", { name: "Tests that fail" }).fill("TestFiftyDollarsShipsFree");
  await button(page, "Run again").click();
  await expectState(page, "Awaiting approval");
  await expect(region(page, "Timeline")).toContainText("Retried by");

  await page.getByRole("link", { name: "Incidents" }).click();
  const rows = page.getByRole("list", { name: "Incidents" }).getByRole("link");
  server.run([
    "trigger",
    "--target",
    "kiosk",
    "--title",
    "Receipts round down",
    "--description",
    "A receipt for $0.99 shows $0.98, in every order that has tax.",
  ]);
  await expect(rows.filter({ hasText: "Receipts round down" })).toContainText("Awaiting reproducer");
  await expect(rows.first()).toContainText("Awaiting approval");
  await inspect(page, "list");
  await page.getByRole("button", { name: /^To decide [1-9]/ }).click();
  await expect(rows.filter({ hasNotText: "Awaiting approval" })).toHaveCount(0);
  await page.getByRole("button", { name: "Not fixed" }).click();
  await page.reload();
  await expect(rows.filter({ hasText: "exactly $50.00" })).toContainText("Rejected");
  await expect(rows.filter({ hasText: "Awaiting" })).toHaveCount(0);
});

test("the timeline outlives a restart with no gap or repeat, and an incident can be cancelled", async ({ page }) => {
  await using server = await new Server().start();
  // The external engineer waits for an agent, so the run is certain to be under way at the restart.
  const id = server.run([
    "trigger",
    "--target",
    "shop",
    "--title",
    "Late",
    "--test",
    "TestFiftyDollarsShipsFree",
    "--engineer",
    "external",
  ]);
  await signIn(page, server, "approver", `/incidents/${id}`);
  await expectState(page, "Patching");
  await server.stop();
  await expect(page.getByText("no longer live")).toBeVisible();
  await server.start();
  await expect(page.getByText("no longer live")).toBeHidden();
  await button(page, "Cancel").click();
  await button(page, "Cancel incident").click();
  await expectState(page, "Cancelled");

  await expect(async () => {
    const { lastSequence } = JSON.parse(server.run(["show", id, "--json"])) as { lastSequence: string };
    await expect(region(page, "Timeline").locator("header")).toContainText(`Timeline${lastSequence} events`, {
      timeout: 1000,
    });
  }).toPass({ timeout: 30_000 });
  const shown = await page
    .locator("[data-sequence]")
    .evaluateAll((rows) => rows.map((row) => Number(row.dataset.sequence)));
  expect(shown).toEqual([...new Set(shown)].sort((a, b) => a - b));
});
