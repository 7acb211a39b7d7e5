import { defineConfig } from "@playwright/test";

// dashboard_test.go sets the variables: run these tests with `go test ./client/dashboard`.
export default defineConfig({
  testDir: "tests",
  testMatch: process.env.TEST_FIGURES ? "*.bench.ts" : "*.spec.ts",
  workers: 2,
  fullyParallel: true,
  forbidOnly: Boolean(process.env.CI),
  reporter: "list",
  // Generous, since the first incident may have to build a snapshot on a busy machine.
  timeout: 360_000,
  expect: { timeout: 30_000 },
  use: {
    actionTimeout: 30_000,
    viewport: { width: 1360, height: 900 },
    locale: "en-GB",
    screenshot: "only-on-failure",
    launchOptions: { executablePath: process.env.CHROMIUM },
  },
});
