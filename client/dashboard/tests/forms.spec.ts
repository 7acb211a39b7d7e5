import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "@playwright/test";
import { attach, button, confirm, expectState, inspect, region, signIn, test } from "./fixtures";
import { failingTest, patchTo, Server } from "./server";

test("the finding form marks the field that is wrong, in plain words", async ({ page }) => {
  await using server = await new Server({ workers: 0 }).start();
  async function expectRefusal(label: string, words: string | RegExp) {
    await button(page, "Raise the finding").click();
    const control = page.locator('[aria-invalid="true"]');
    await expect(control).toHaveAccessibleDescription(words);
    await expect(control).toHaveAccessibleName(new RegExp(`^${label}`));
    await expect(control).toBeFocused();
  }
  await signIn(page, server, "admin", "/finding");
  const engineers = page.getByRole("combobox", { name: "Engineer" }).getByRole("option");
  await expect(engineers).toHaveText(["The default", "external", "history", "search"]);
  const kind = page.getByRole("combobox", { name: "Reproducer" });
  await page.getByLabel("Title").fill("Shipping");
  await kind.selectOption("none");
  await expectRefusal("Description", /^A title alone is too little/);
  await page.getByLabel("Description").fill("x".repeat(70_000));
  await expectRefusal("Description", "The description must be at most 65536 bytes.");
  await page.getByLabel("Description").fill("It starts a cent late.");

  await kind.selectOption("json");
  await page.getByRole("textbox", { name: "Reproducer as JSON" }).fill('{"test": 1}');
  await expectRefusal("Reproducer as JSON", 'This is not a reproducer in JSON: key "test" is unknown.');
  await kind.selectOption("tests");
  await page.getByRole("textbox", { name: "Tests that fail" }).fill(failingTest);
  for (const [name, text, words] of [
    ["empty.diff", "", /^empty.diff is empty/],
    ["notes.txt", "Use >=", /^The patch cannot be applied/],
  ] as const) {
    await attach(page, "Your own patch", name, text);
    await expect(button(page, `Remove ${name}`)).toBeVisible();
    await expectRefusal("Your own patch", words);
  }
  await button(page, "Remove notes.txt").click();
  await attach(page, "Test files", "shop.go", "package shop");
  await expect(button(page, "Remove shop.go")).toBeVisible();
  await expectRefusal("Test files", /^The attached files may hold only tests/);
  await inspect(page, "wrong-field");
  expect(await server.call("ListIncidents", {})).toEqual({});
});

test("a draft outlasts a reload, and a form whose answer was lost leads to its incident", async ({ page }) => {
  await using server = await new Server({ workers: 0 }).start();
  await signIn(page, server, "admin", "/finding");
  await page.getByLabel("Target").selectOption("shop");
  await page.getByLabel("Title").fill("Shipping");
  await page.getByRole("textbox", { name: "Tests that fail" }).fill(failingTest);
  await attach(page, "Your own patch", "fix.diff", patchTo("cents > 4999"));
  await expect(button(page, "Remove fix.diff")).toBeVisible();
  await page.getByRole("link", { name: "Incidents" }).click();
  await page.goto(`${server.url}/finding`);
  await page.route("**/TriggerIncident", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await button(page, "Raise the finding").click();
  await expect(page.getByRole("alert")).toContainText("cannot be reached");

  await page.reload();
  await page.getByLabel("Title").fill("Shipping, again");
  await button(page, "Raise the finding").click();
  await page.getByRole("link", { name: "Open its incident" }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Shipping");
  expect(await server.call("GetIncident", { incidentId: page.url().split("/").at(-1) })).toMatchObject({
    incident: {
      engineers: ["candidate"],
      finding: { target: "shop", reproducer: { tests: { names: [failingTest] } } },
    },
  });

  await page.goBack();
  await button(page, "Raise the finding").click();
  await button(page, "Use the form for another incident").click();
  await button(page, "Raise the finding").click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Shipping, again");
  await page.getByRole("link", { name: "New finding" }).click();
  await expect(page.getByLabel("Title")).toHaveValue("");
});

const edgeTest = `package shop

import "testing"

func TestEdge(t *testing.T) {
	if !FreeShipping(5000) {
		t.Fatal("paid")
	}
}
`;

for (const how of ["attached", "committed since"]) {
  test(`a finding with no reproducer takes a test that is ${how}`, async ({ page }) => {
    await using server = await new Server().start();
    const id = await server.report({ reproducer: undefined, description: "An order of $50.00 pays for shipping." });
    await signIn(page, server, "approver", `/incidents/${id}`);
    await expectState(page, "Awaiting reproducer");
    await expect(region(page, "Downloads")).toHaveCount(0);
    await confirm(page, "Add a reproducer", "Run again", async () => {
      await page.getByRole("textbox", { name: "Tests that fail" }).fill("TestEdge");
      await page.getByRole("combobox", { name: "Engineer" }).selectOption("external");
      if (how !== "attached") return writeFileSync(join(server.project, "edge_test.go"), edgeTest);
      await attach(page, "Test files", "edge.txt", edgeTest);
      await page.getByLabel("Path of file 1").fill("edge_test.go");
      await inspect(page, "add-reproducer");
    });
    await expectState(page, "Patching");
    await expect(region(page, "Finding")).toContainText("TestEdge");
  });
}
