import { expect } from "@playwright/test";
import { button, expectState, inspect, region, signIn, test } from "./fixtures";
import { fixture } from "./server";

test("an example that is marked as wrong joins the reproducer, and the engineer tries again", async ({
  page,
  server,
}) => {
  const patch = fixture("right.diff").toString().replace("cents >= 5000", "cents >= 5000 || cents == 2500");
  const finding = {
    target: "kiosk",
    title: "A fix that gives away too much",
    candidatePatch: Buffer.from(patch).toString("base64"),
    reproducer: { tests: { names: ["TestFiftyDollarsShipsFree"] } },
    examples: { count: 10 },
  };
  const id = server.run(["trigger", "-"], JSON.stringify(finding));
  await signIn(page, server, "approver", `/incidents/${id}`);
  await expectState(page, "Awaiting approval");
  const wrong = region(page, "Examples").getByRole("listitem").filter({ hasText: "FreeShipping(2500)" });
  await expect(wrong).toContainText("false → true");
  await inspect(page, "examples");

  await wrong.getByRole("button", { name: "Wrong" }).click();
  await inspect(page, "examples-dialog");
  await button(page, "Reject and try again").click();
  await expect(page.getByText("Run 2", { exact: true }).first()).toBeVisible();
  await expectState(page, "Awaiting approval");
  await expect(page.locator(".patch")).not.toContainText("cents == 2500");
  await expect(page.getByRole("main")).toContainText(/example_\w{6}_test\.go/);
});
