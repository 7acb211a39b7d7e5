import { expect } from "@playwright/test";
import { attach, button, confirm, expectState, inspect, region, signIn, test } from "./fixtures";
import { failingTest, patchTo } from "./server";

test("an engineer's patch after a wrong one is the engineer's, has a cost, and becomes a pull request", async ({
  page,
  connected,
}) => {
  await signIn(page, connected, "admin", "/finding");
  await page.getByLabel("Target").selectOption("hosted");
  await page.getByLabel("Title").fill("Free shipping starts a cent late");
  await page.getByRole("textbox", { name: "Tests that fail" }).fill(failingTest);
  await page.getByRole("combobox", { name: "Engineer" }).selectOption("model");
  await attach(page, "Your own patch", "fix.diff", patchTo("cents > 5001"));
  await expect(button(page, "Remove fix.diff")).toBeVisible();
  await button(page, "Raise the finding").click();
  await expectState(page, "Awaiting approval");
  await expect(region(page, "Verdict")).toContainText("by model");
  await expect(region(page, "Engineers")).toContainText(/Cost\$0\.0*[1-9]/);

  await page.getByText("1. candidate").click();
  await expect(region(page, "Attempts").getByRole("listitem").filter({ hasText: "Green with" })).toContainText(
    "$50.00 paid for shipping",
  );
  await confirm(page, "Approve", "Approve patch");
  await expect(region(page, "Deliveries")).toContainText("opened https://github.example/shop/pay/pull/1", {
    timeout: 120_000,
  });
  await inspect(page, "delivered");
});

test("a benchmark shows the judge's and Chalk's scores, and nobody decides on its incidents", async ({
  page,
  connected,
}) => {
  await signIn(page, connected, "admin", "/benchmarks");
  await page.getByLabel("Case set").selectOption("shop");
  await page.getByRole("combobox", { name: "Cases" }).selectOption("shipping");
  await button(page, "Start").click();
  await expect(page.getByText("Finished", { exact: true })).toBeVisible({ timeout: 300_000 });
  await expect(region(page, "Scores by case")).toContainText("Scored by scripted: root cause");
  await expect(region(page, "Scores by case").getByRole("cell").last()).toHaveText("0.50");
  await expect(region(page, "Runs")).toContainText(/\$0\.0*[1-9]/);
  connected.run(["benchmark", "resume", page.url().split("/").at(-1)!, "--chalk"]);
  await expect(region(page, "Chalk’s scores by case")).toContainText("Scored by chalk: fixed");
  await expect(region(page, "Chalk’s scores by case")).toContainText("1 of 11.00");
  await inspect(page, "scores");

  await page.getByRole("link", { name: "Its incidents" }).click();
  await page.getByRole("list", { name: "Incidents" }).getByRole("link").click();
  await expect(page.getByText("Its patch is only scored")).toBeVisible();
  await expect(page.getByRole("button", { name: /^(Approve|Reject|Retry|Verify on latest)$/ })).toHaveCount(0);
});

test("a benchmark starts once though its answer is lost, and can be stopped", async ({ page, connected }) => {
  const started = async () =>
    (await connected.call<{ benchmarks?: object[] }>("ListBenchmarks", {})).benchmarks?.length ?? 0;
  const before = await started();
  await signIn(page, connected, "admin", "/benchmarks");
  await page.getByLabel("Case set").selectOption("shop");
  await page.getByRole("combobox", { name: "Cases" }).selectOption("shipping");
  // The external engineer waits for an agent, so the benchmark cannot end by itself.
  await page.getByRole("combobox", { name: "Engineer" }).selectOption("external");
  await page.route(
    "**/RunBenchmark",
    async (route) => {
      const request = route.request();
      const answer = await fetch(request.url(), {
        method: "POST",
        headers: request.headers(),
        body: new Uint8Array(request.postDataBuffer()!),
      });
      await answer.body?.cancel();
      await route.abort();
    },
    { times: 1 },
  );
  await button(page, "Start").click();
  await expect(page.getByRole("alert")).toContainText("cannot be reached");
  await button(page, "Start").click();
  await confirm(page, "Stop", "Stop benchmark");
  await expect(page.getByRole("main")).toContainText(/Stopped.*by admin-/);
  expect(await started()).toBe(before + 1);
});
