import type { Flag } from "@patchlane/client/verification";
import { expect } from "@playwright/test";
import { diffRows } from "../src/lib/diff";
import { expectState, region, signIn, test } from "./fixtures";
import { raiseLongPatch, streamEvents } from "./large";

test("10,000 events and a 5,000-line diff put only the rows in view into the page", async ({ page, server }) => {
  const id = raiseLongPatch(server, 5000);
  await streamEvents(page, 10_000);
  await signIn(page, server, "viewer", `/incidents/${id}`);
  await expectState(page, "Awaiting approval");
  await expect(region(page, "Timeline")).toContainText("10,000 events");
  for (const [name, last] of [
    ["Events", "event 10000"],
    ["Diff", "return cents >= 5000"],
  ] as const) {
    const list = page.getByRole("group", { name });
    await expect(list).not.toContainText(last);
    await expect(async () => {
      await list.press("End");
      await expect(list).toContainText(last, { timeout: 1000 });
    }).toPass({ timeout: 30_000 });
    expect(await list.getByRole("listitem").count()).toBeLessThan(100);
  }
});

test("a flag sits under its line, and no line of a diff is lost", () => {
  const diff = [
    'diff --git "a/caf\\303\\251 q.sql" "b/caf\\303\\251 q.sql"',
    "old mode 100644",
    "--- a/x",
    "+++ b/x",
    "@@ -7,2 +7,2 @@",
    "--- gone",
    "+++ new",
    " kept",
    "",
  ].join("\n");
  const flags = [
    { path: "café q.sql", line: 7 },
    { path: "elsewhere.go", line: 1 },
  ].map((at) => at as Flag);
  const rows = diffRows(diff, flags);
  expect(rows.map((row) => row.kind)).toEqual(["flag", "file", "note", "hunk", "removed", "added", "flag", "context"]);
  expect(rows.at(-1)).toMatchObject({ path: "café q.sql", before: 8, after: 8 });
});
