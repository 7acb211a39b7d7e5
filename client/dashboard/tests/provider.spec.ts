import type { RequestListener } from "node:http";
import { expect, type Page } from "@playwright/test";
import Provider from "oidc-provider";
import { button, inspect, test } from "./fixtures";
import { listen, Server } from "./server";

/** Runs a real OpenID provider, which insists on PKCE, and a server that trusts it. "on-call" has a role. */
async function start(secret?: string) {
  let handle: RequestListener = () => {};
  const issuer = await listen((request, response) => handle(request, response));
  const oidc = {
    issuer: issuer.url,
    audience: "patchlane",
    client_secret_env: secret && "CLIENT_SECRET",
    roles: [{ claim: "groups", value: "on-call", role: "approver" }],
  };
  const server = await new Server({ workers: 0, oidc }, { CLIENT_SECRET: secret ?? "" }).start();
  const provider = new Provider(issuer.url, {
    clients: [
      {
        client_id: "patchlane",
        client_secret: secret,
        token_endpoint_auth_method: secret ? "client_secret_basic" : "none",
        redirect_uris: [`${server.url}/auth/callback`],
      },
    ],
    pkce: { required: () => true },
    claims: { email: ["email", "email_verified"], profile: ["groups"] },
    findAccount: (_, sub) => ({
      accountId: sub,
      claims: () => ({ sub, email: `${sub}@example.com`, email_verified: true, groups: [sub] }),
    }),
  });
  const callback = provider.callback();
  handle = (request, response) => void callback(request, response);
  return {
    server,
    async [Symbol.asyncDispose]() {
      issuer[Symbol.dispose]();
      await server[Symbol.asyncDispose]();
    },
  };
}

async function signInAs(page: Page, account: string) {
  await page.getByRole("link", { name: "Sign in with your organisation" }).click();
  await page.locator("[name=login]").fill(account);
  await page.locator("[name=password]").fill("any");
  await button(page, "Sign-in").click();
  await button(page, "Continue").click();
}

// The provider's own pages ask for a font from outside.
test.beforeEach(({ page }) =>
  page.route(
    ({ hostname }) => hostname !== "127.0.0.1",
    (route) => route.abort(),
  ),
);

test("a person signs in through the provider, lands on their page, and acts under their name", async ({
  page,
  context,
}) => {
  await using both = await start("a secret of the client's");
  const { server } = both;
  const address = `${server.url}/incidents/${await server.report({})}`;
  await page.goto(address);
  await expect(page.getByText("Use a token instead")).toBeVisible();
  await expect(page.getByLabel("Token")).toBeHidden();
  await inspect(page, "provider");
  const returned = page.waitForRequest(/\/auth\/callback/);
  await signInAs(page, "on-call");
  await expect(page.getByRole("banner")).toContainText("oidc:on-call@example.com approver");
  expect(page.url()).toBe(address);
  expect(server.run(["audit"])).toMatch(/oidc:on-call@example.com\s+sign-in/);

  const tab = await context.newPage();
  await tab.goto(address);
  await button(tab, "Cancel").click();
  await button(tab, "Cancel incident").click();
  await expect(tab.getByRole("region", { name: "Verdict" })).toContainText("Cancelled by oidc:on-call@example.com");
  await tab.close();

  server.run(["token", "revoke", "oidc:on-call@example.com"]);
  await expect(page.getByText("Your token no longer works")).toBeVisible();
  await page.goto((await returned).url());
  await expect(page.getByText("took too long, or began in another browser")).toBeVisible();
});

test("with a public client, someone who turns back or has no role is told so", async ({ page }) => {
  await using both = await start();
  await page.goto(both.server.url);
  await page.getByRole("link", { name: "Sign in with your organisation" }).click();
  await page.getByRole("link", { name: "Cancel" }).click();
  await expect(page.getByText("Your provider did not sign you in")).toBeVisible();
  await signInAs(page, "newcomer");
  await expect(page.getByText("your account has no role here")).toBeVisible();
  expect(await page.evaluate(() => localStorage.length)).toBe(0);
});
