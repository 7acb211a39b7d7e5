import AxeBuilder from "@axe-core/playwright";
import { test as base, expect, type Page } from "@playwright/test";
import { Server } from "./server";
import { connectedServer } from "./services";

export const test = base.extend<object, { server: Server; connected: Server }>({
  server: [
    // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
    async ({}, provide) => {
      await using server = new Server();
      await provide(await server.start());
    },
    { scope: "worker" },
  ],
  connected: [
    // eslint-disable-next-line no-empty-pattern -- As above.
    async ({}, provide) => {
      await using server = connectedServer();
      await provide(await server.start());
    },
    { scope: "worker" },
  ],
  // Every test fails on an exception in the page, or on anything that the security policy blocks.
  async page({ page }, provide) {
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => /Content.Security.Policy/i.test(message.text()) && faults.push(message.text()));
    await provide(page);
    expect(faults).toEqual([]);
  },
});

export async function signIn(page: Page, server: Server, role: string, path = "/") {
  await page.goto(server.url + path);
  await page.getByLabel("Token").fill(server.token(role));
  await page.keyboard.press("Enter");
  await expect(page.getByRole("button", { name: "Sign out" })).toBeVisible();
}

export const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });

export const attach = (page: Page, label: string, name: string, text: string) =>
  page.getByLabel(label).setInputFiles({ name, mimeType: "text/plain", buffer: Buffer.from(text) });

/** Opens a dialog with one button, and sends it with another. */
export async function confirm(page: Page, open: string, send: string, fill?: () => Promise<unknown>) {
  await button(page, open).click();
  await fill?.();
  await button(page, send).click();
  await expect(page.getByRole("dialog")).toHaveCount(0);
}

export const region = (page: Page, name: string) => page.getByRole("region", { name, exact: true });

export const expectState = (page: Page, state: string) =>
  expect(page.getByRole("status", { name: "State" })).toHaveText(state, { timeout: 300_000 });

/**
 * Checks the page with axe in both themes, one at each width, and that it never scrolls sideways.
 * With SCREENSHOTS set to a folder, it also saves the page there in all four ways.
 */
export async function inspect(page: Page, name: string) {
  const looks = [
    ["dark", 390],
    ["light", 1360],
  ] as const;
  const folder = process.env.SCREENSHOTS;
  for (const [colorScheme, width] of folder ? ([["light", 390], ["dark", 1360], ...looks] as const) : looks) {
    await page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
    await page.setViewportSize({ width, height: 900 });
    if (folder) await page.screenshot({ path: `${folder}/${name}-${colorScheme}-${width}.png`, fullPage: true });
    expect
      .soft(await page.evaluate(() => document.documentElement.scrollWidth), `the width of ${name}`)
      .toBeLessThanOrEqual(width);
    const { violations } = await new AxeBuilder({ page })
      .setLegacyMode()
      .options({ resultTypes: ["violations"] })
      .analyze();
    const found = violations.flatMap(({ id, nodes }) =>
      nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`),
    );
    expect.soft(found, `${name}, ${colorScheme}`).toEqual([]);
  }
}
