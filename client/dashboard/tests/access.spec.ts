import { readFileSync } from "node:fs";
import { expect } from "@playwright/test";
import { button, expectState, inspect, region, signIn, test } from "./fixtures";
import { fixture, Server } from "./server";

test("a wrong token or link is reported at once, and a revoked token signs out", async ({ page, server }) => {
  await page.goto(`${server.url}/#signin=spent`);
  await expect(page.getByText("has been used or has expired")).toBeVisible();
  expect(page.url()).not.toContain("spent");
  await page.getByLabel("Token").fill("not-a-token");
  await button(page, "Sign in").click();
  await expect(page.getByRole("alert")).toContainText("token");
  expect(await page.evaluate(() => sessionStorage.length + localStorage.length)).toBe(0);
  await inspect(page, "sign-in");

  await page.getByLabel("Token").fill(` ${server.token("viewer", "leaver")} `);
  await button(page, "Sign in").click();
  await expect(page.getByRole("heading", { name: "Incidents", exact: true })).toBeVisible();
  server.run(["token", "revoke", "leaver"]);
  await expect(page.getByText("Your token no longer works")).toBeVisible();

  // Coming back to the tab asks again who is calling, and the reason stays.
  const asked = page.waitForResponse(/GetCaller/);
  await page.evaluate(() => dispatchEvent(new Event("visibilitychange")));
  await asked;
  await inspect(page, "signed-out");
  await expect(page.getByText("Your token no longer works")).toBeVisible();
});

test("a sign-in link works once, and for every tab until one signs out", async ({ page, context }) => {
  const link = process.env.TEST_SIGN_IN_LINK ?? "";
  await page.goto(link);
  await expect(page.getByRole("banner")).toContainText(/local:.* admin/);
  const tab = await context.newPage();
  await tab.goto(new URL(link).origin);
  await button(tab, "Sign out").click();
  await expect(page.getByLabel("Token")).toBeVisible();
  await page.goto(link);
  await expect(page.getByText("has been used or has expired")).toBeVisible();
});

test("controls follow the role", async ({ page, server }) => {
  const path = `/incidents/${server.raise(fixture("right.diff"))}`;
  const pages = page.getByRole("navigation").getByRole("link");
  await signIn(page, server, "viewer", path);
  await expectState(page, "Awaiting approval");
  await expect(pages).toHaveText(["Incidents", "Scenario", "Benchmarks"]);
  await expect(page.getByRole("button", { name: /^(Approve|Reject|Cancel)$/ })).toHaveCount(0);

  await button(page, "Sign out").click();
  await expect(page.getByLabel("Token")).toBeVisible();
  await signIn(page, server, "reporter", path);
  await expect(pages).toHaveText(["Incidents", "New finding"]);
  await expect(page.getByText("There is nothing at this address")).toBeVisible();
  await pages.first().click();
  await expect(page.getByText("No incidents yet")).toBeVisible();
  await inspect(page, "empty");
});

test("the manual's table of roles is what the server allows", async ({ server }) => {
  const calls = {
    "Raise findings": "TriggerIncident",
    "Download evidence": "GetEvidence",
    "Approve and reject": "Approve",
    "Cancel and retry": "RetryIncident",
    "Send deliveries again": "RetryDeliveries",
    "See scenarios and benchmarks": "ListBenchmarks",
    "Start and stop benchmarks": "StopBenchmark",
  };
  const manual = readFileSync("../../docs/incidents.md", "utf8").split("\n");
  const row = (name: string) =>
    manual
      .find((line) => line.startsWith(`| ${name} |`))!
      .split(/\s*\|\s*/)
      .slice(2, -1);
  for (const [column, role] of row("Role").entries()) {
    const headers = { Authorization: `Bearer ${server.token(role)}`, "Content-Type": "application/json" };
    for (const [action, method] of Object.entries(calls)) {
      const answer = await fetch(`${server.url}/patchlane.v1.PatchlaneService/${method}`, {
        method: "POST",
        headers,
        body: "{}",
      });
      expect(answer.status !== 403, `${role}: ${action}`).toBe(row(action)[column] !== "No");
    }
  }
});

test("a visitor to a public demo reads the bank's incidents and nothing else", async ({ page }) => {
  // With no workers, the demo's own runs stay queued.
  await using server = await new Server({ public_demo: true, workers: 0 }).start();
  const secret = server.raise(fixture("right.diff"));
  server.run(["trigger", "--bug", "ownership-check"]);
  await page.goto(server.url);
  await expect(page.getByRole("navigation").getByRole("link")).toHaveText(["Incidents"]);
  await page.getByRole("link", { name: "demo-bank" }).first().click();
  await expect(region(page, "Timeline")).toContainText("raised");
  await page.goto(`${server.url}/incidents/${secret}`);
  await expect(page.getByText("There is nothing at this address")).toBeVisible();
});

test("on a public demo, a private incident leaves the screen when its token is revoked", async ({ page }) => {
  await using server = await new Server({ public_demo: true, workers: 0 }).start();
  const title = "Only staff may read this";
  server.raise(fixture("right.diff"), { title });
  await page.goto(`${server.url}/signin`);
  await page.getByLabel("Token").fill(server.token("viewer", "leaver"));
  await page.keyboard.press("Enter");
  await page.getByRole("link", { name: title }).click();
  await expect(region(page, "Timeline")).toContainText(title);
  server.run(["token", "revoke", "leaver"]);
  await expect(page.getByText("There is nothing at this address")).toBeVisible();
  await expect(page.getByText(title)).toHaveCount(0);
  await expect(page).not.toHaveTitle(new RegExp(title));
});
