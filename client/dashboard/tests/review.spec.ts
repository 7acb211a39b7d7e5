import { expect } from "@playwright/test";
import { button, expectState, inspect, region, signIn, test } from "./fixtures";
import { base64, fixture } from "./server";

const workflow = ".github/workflows/ci.yml";
const addedTests = `package shop

import "testing"

func TestEdge(t *testing.T) {
	if !FreeShipping(5000) {
		t.Fatal("paid")
	}
}
`;

test("a patch that needs review is approved only with each question ticked", async ({ page, server }) => {
  const patch = `${fixture("right.diff").toString()}--- /dev/null\n+++ b/${workflow}\n@@ -0,0 +1 @@\n+on: push\n`;
  const finding = {
    target: "kiosk",
    title: "A fix that also edits a workflow",
    candidatePatch: base64(patch),
    reproducer: {
      changedTests: { before: [{ path: "edge_test.go", deleted: true }] },
      files: [{ path: "edge_test.go", content: base64(addedTests) }],
    },
  };
  const id = server.run(["trigger", "-"], JSON.stringify(finding));
  await signIn(page, server, "approver", `/incidents/${id}`);
  await expectState(page, "Awaiting approval");
  await expect(region(page, "Verdict")).toContainText("Needs review · visible tests only");
  await expect(region(page, "Verdict")).toContainText("Accept 1 question");
  await expect(region(page, "Questions")).toContainText(`${workflow}open`);
  await expect(region(page, "Proofs")).toContainText("Nothing broke");
  await expect(page.getByRole("main")).not.toContainText(".:Test");
  await inspect(page, "needs-review");

  await button(page, "Approve").click();
  await button(page, "Approve patch").click();
  const box = page.getByRole("checkbox", { name: workflow });
  await expect(box).toBeFocused();
  await inspect(page, "needs-review-dialog");
  await box.check();
  await button(page, "Approve patch").click();
  await expectState(page, "Resolved");
  await expect(region(page, "Verdict")).toContainText("Approved after review");
  await expect(region(page, "Questions")).toContainText("accepted by approver-");
});
