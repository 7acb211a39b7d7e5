import { appendFileSync } from "node:fs";
import type { Page } from "@playwright/test";
import { signIn, test } from "./fixtures";
import { raiseLongPatch, streamEvents } from "./large";

const { TEST_FIGURES: figures = "" } = process.env;

/** Gives dashboard_test.go the median of five loads: the page's own clock when it has painted this text. */
async function timeLoad(page: Page, name: string, url: string, selector: string, text: string) {
  const times: number[] = [];
  while (times.length < 5) {
    await page.goto(url, { waitUntil: "commit" });
    const shown = await page.waitForFunction(
      ([selector, text]) => document.querySelector(selector)?.textContent.includes(text) && performance.now(),
      [selector, text] as const,
    );
    times.push(Number(await shown.jsonValue()));
  }
  appendFileSync(figures, `${name} ${times.sort((a, b) => a - b)[2]}\n`);
}

test("loading the list, an incident, long timelines and long diffs", async ({ page, server }) => {
  const incident = (lines: number) => `${server.url}/incidents/${raiseLongPatch(server, lines)}`;
  const [small, long, longer] = [incident(2), incident(2000), incident(20_000)];
  await signIn(page, server, "viewer");
  await timeLoad(page, "list", server.url, ".incidents", "Awaiting approval");
  await timeLoad(page, "incident", small, ".diff", "rate1 ");
  await timeLoad(page, "2000-line-diff", long, ".diff", "rate1 ");
  await timeLoad(page, "20000-line-diff", longer, ".diff", "rate1 ");
  for (const length of [2000, 20_000]) {
    await streamEvents(page, length);
    await timeLoad(page, `${length}-events`, small, ".timeline", `${length.toLocaleString("en-US")} events`);
  }
});
