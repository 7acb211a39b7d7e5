import { readFileSync } from "node:fs";
import { expect } from "@playwright/test";
import { button, expectState, inspect, region, signIn, test } from "./fixtures";

test("a scenario is built, watched, approved with a double click, and replayed", async ({ page, server }) => {
  await signIn(page, server, "admin", "/scenario");
  await page.getByRole("checkbox", { name: "ownership-check" }).check();
  await expect(page.getByText("This can run")).toBeVisible();
  await button(page, "Run the scenario").dblclick();
  await expectState(page, "Awaiting approval");
  expect(server.run(["list", "--target", "demo-bank", "--state", "queued,reproducing,patching,verifying"])).toBe("");

  await expect(region(page, "Verdict")).toContainText("Verified · independent");
  await expect(region(page, "Verdict")).toContainText("$7,546.00 moved");
  await expect(page.getByRole("row", { name: "Attacks that succeed" })).toContainText("14 of 140 of 14");
  await expect(page.getByText("Same tree, byte for byte")).toBeVisible();
  await expect(region(page, "To reverse").getByRole("row")).toHaveCount(15);
  await expect(region(page, "Sandboxes")).toContainText("none running");
  await page.getByLabel("Show commands").check();
  await page.locator('[data-kind="commandRan"] button').first().press("Enter");
  await expect(region(page, "Timeline").locator("pre")).toContainText("# exit");
  await inspect(page, "incident");

  const approvals: string[] = [];
  page.on(
    "request",
    (request) => request.url().endsWith("/Approve") && approvals.push(String(request.postDataBuffer())),
  );
  const shown = await page
    .locator(".patch .digest, section:has(.losses) .digest")
    .evaluateAll((all) => all.map((digest) => digest.getAttribute("title")));
  await button(page, "Approve").dblclick();
  await page.getByLabel("Comment").fill("Read the diff; ship it.");
  await inspect(page, "approve");
  await button(page, "Approve patch").dblclick();
  await expectState(page, "Resolved");
  await expect(page.getByRole("alert")).toHaveCount(0);
  expect(approvals).toEqual([expect.stringMatching(new RegExp(`${shown[0]}[^]*ship it[^]*${shown[1]}`))]);

  const download = page.waitForEvent("download");
  await page.getByRole("button", { name: "Reversal list" }).click();
  expect(
    readFileSync(await (await download).path(), "utf8")
      .trim()
      .split("\n"),
  ).toHaveLength(15);

  await page.getByRole("link", { name: "Replay" }).click();
  await button(page, "Pause").click();
  await page.getByLabel("Position").press("Home");
  await expect(region(page, "Replay")).toContainText("recorded");
  for (const state of ["Reproducing", "Patching", "Verifying"]) {
    await expect(region(page, "Verdict")).toHaveCount(0);
    await button(page, "Next stage").click();
    await expectState(page, state);
  }
  await inspect(page, "replay");
  await button(page, "Next stage").click();
  await expectState(page, "Awaiting approval");
  await expect(button(page, "Approve")).toHaveCount(0);
  await page.getByLabel("Speed").selectOption("16");
  await button(page, "Play").click();
  await expectState(page, "Resolved");
});

test("a refused combination says why, and a fourth safeguard cannot be chosen", async ({ page, server }) => {
  await signIn(page, server, "admin", "/scenario");
  const safeguard = (name: string) => page.getByRole("checkbox", { name });
  await safeguard("double-debit").check();
  await safeguard("shared-idempotency").check();
  await safeguard("fee-quote").check();
  await expect(safeguard("history-leak")).toBeDisabled();
  await expect(page.getByRole("alert")).toContainText("double-debit and shared-idempotency cannot run together");
  await expect(button(page, "Run the scenario")).toBeDisabled();
  await inspect(page, "scenario");
  await page.setViewportSize({ width: 800, height: 600 });
  await page.reload();
  await expect(page.getByRole("alert")).toContainText("cannot run together");
  await safeguard("double-debit").focus();
  for (let step = 0; step < 5; step++) {
    await page.keyboard.press("Tab");
    const focused = (await page.locator(":focus").boundingBox())!;
    expect(focused.y + focused.height).toBeLessThan((await region(page, "Your scenario").boundingBox())!.y);
  }
  await safeguard("shared-idempotency").uncheck();
  await expect(page.getByText("The combination itself is unscored")).toBeVisible();
});

test("a benchmark fills, names its scorers, and shows in the scenario builder", async ({ page, server }) => {
  await signIn(page, server, "admin", "/benchmarks");
  await page.getByLabel("Cases").selectOption("history-leak");
  await page.getByLabel("At a time").fill("2");
  await button(page, "Start").click();
  await expect(page.getByText("Finished", { exact: true })).toBeVisible({ timeout: 300_000 });
  await expect(region(page, "Runs").getByRole("link")).toHaveCount(2);
  await expect(region(page, "Scores by case")).toContainText("Scored by patchlane: fixed");
  await expect(region(page, "Scores by case")).toContainText(/Not scored .*: root cause/);
  await inspect(page, "benchmark");
  await page.getByRole("link", { name: "Benchmarks" }).click();
  await expect(page.getByRole("link", { name: "of 2 runs passed" })).toBeVisible();
  await inspect(page, "benchmarks");
  await page.getByRole("link", { name: "Scenario" }).click();
  await expect(page.getByRole("checkbox", { name: /history-leak.*Last benchmark: \d of 2 passed/ })).toBeVisible();
});
