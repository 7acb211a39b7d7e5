import { expect } from "@playwright/test";
import { button, expectState, signIn, test } from "./fixtures";
import { Server } from "./server";

test("the list counts, searches, and comes back to the row that was in view", async ({ page }) => {
  await using server = await new Server({ workers: 0 }).start();
  for (let row = 160; row > 0; row--) await server.report({ title: `Report number-${row}.` });
  await signIn(page, server, "viewer");
  await expect(button(page, "Running 160")).toBeVisible();
  await expect(button(page, "To decide 0")).toBeVisible();
  for (let rows = 50; rows <= 150; rows += 25) {
    await button(page, "Show older incidents").click();
    await expect(page.getByText(`${rows} of 160 incidents`)).toBeVisible();
  }
  const row = page.getByRole("link", { name: "number-120." });
  await row.evaluate((link) => link.scrollIntoView());
  await expect(page).toHaveURL(new RegExp(`at=${(await row.getAttribute("href"))!.split("/").at(-1)}`));
  await page.reload();
  await expect(row).toBeInViewport();
  await row.click();
  await expectState(page, "Queued");
  await page.reload();
  await page.goBack();
  await expect(row).toBeInViewport();

  await page.getByRole("searchbox").fill("NUMBER-7.");
  await expect(button(page, "All 1")).toBeVisible();
  await page.reload();
  await expect(page.getByRole("searchbox")).toHaveValue("NUMBER-7.");
  await expect(page.getByRole("list", { name: "Incidents" }).getByRole("link")).toHaveText([/number-7\./]);
});
