import { expect } from "@playwright/test";
import { button, confirm, expectState, inspect, region, signIn, test } from "./fixtures";
import { base64, listen, patchTo, Server } from "./server";

test("each run keeps its guidance and its decision, and the replay shows what the page showed", async ({
  page,
  connected,
}) => {
  const finding = { candidatePatch: base64(patchTo("cents > 4999")) };
  const id = await connected.report(finding);
  const shown = () =>
    page.locator(".page-heading .meta, .summary h2, .answers, .patch, .attempts, .chain").allInnerTexts();
  const live: [string, string[]][] = [];
  async function reach(state: string) {
    await expectState(page, state);
    live.push([state, await shown()]);
  }
  const retry = (guidance: string, engineer?: string) =>
    confirm(page, "Retry", "Run again", async () => {
      await page.getByLabel("Guidance").fill(guidance);
      if (engineer) await page.getByRole("combobox", { name: "Engineer" }).selectOption(engineer);
    });

  await signIn(page, connected, "approver", `/incidents/${id}`);
  await reach("Awaiting approval");
  await expect(region(page, "Verdict")).toContainText("by monitor");
  await expect(page.getByText(/^Raised by/)).toContainText(/\d:\d\d:\d\d [A-Z]{3}/);
  await confirm(page, "Reject", "Reject patch", () => page.getByLabel("Comment").fill("Name the real bound."));
  await reach("Declined");
  await retry("Wait for the agent.", "external");
  await expectState(page, "Patching");
  await confirm(page, "Cancel", "Cancel incident");
  await reach("Cancelled");
  await expect(region(page, "Patch")).toHaveCount(0);
  await retry("Use 5000.", "The default");
  await reach("Awaiting approval");
  await expect(region(page, "Verdict")).toContainText("by model");
  await expect(region(page, "Runs").getByRole("listitem")).toHaveText([
    /Declined.*candidate.*Rejected by approver-.*Name the real bound/,
    /Cancelled.*Wait for the agent\..*external/,
    /Awaiting approval.*Use 5000\..*model/,
  ]);
  await inspect(page, "runs");

  await page.getByRole("link", { name: "Replay" }).click();
  await button(page, "Pause").click();
  await page.getByLabel("Position").press("Home");
  await expect(page.getByRole("main")).not.toContainText("Use 5000.");
  for (const [state, then] of live) {
    do await button(page, "Next stage").click();
    while ((await page.getByRole("status", { name: "State" }).innerText()) !== state);
    expect(await shown()).toEqual(then);
  }
});

test("a rejected patch says so when it is verified on the latest source", async ({ page, connected }) => {
  const id = await connected.report({ target: "shop" });
  await signIn(page, connected, "approver", `/incidents/${id}`);
  await expectState(page, "Awaiting approval");
  await confirm(page, "Reject", "Reject patch");
  await confirm(page, "Verify on latest", "Verify again");
  await expect(page.getByRole("link", { name: "an earlier incident" })).toHaveAttribute("href", `/incidents/${id}`);
  await expectState(page, "Awaiting approval");
  await expect(page.getByText(/^approver-\w+ rejected this patch before$/)).toBeInViewport();
  await expect(region(page, "Verdict")).toContainText("by model");
  await inspect(page, "rejected-before");
});

test("a model's failure does not hide the rejection before it", async ({ page }) => {
  using model = await listen((_, response) => response.writeHead(401).end());
  await using server = await new Server({ engineers: { model: { url: `${model.url}/v1`, name: "gone" } } }).start();
  const id = await server.report({ candidatePatch: base64(patchTo("cents > 5001")) }, ["model"]);
  await signIn(page, server, "approver", `/incidents/${id}`);
  await expectState(page, "Inconclusive");
  await expect(region(page, "Verdict")).toContainText(/401[^]*Why it was rejected: \w/);
  await expect(region(page, "Verdict")).not.toContainText("says nothing about the patch");
});
