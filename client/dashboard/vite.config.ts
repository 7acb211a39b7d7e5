import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

export default defineConfig({
  plugins: [react()],
  // The generated client is linked from gen/ts and must find its runtime here.
  resolve: { preserveSymlinks: true },
  server: { proxy: { "^/(patchlane\\.v1\\.|auth/)": process.env.PATCHLANE_URL ?? "http://127.0.0.1:8080" } },
  build: {
    outDir: "../../gen/dashboard/dist",
    emptyOutDir: true,
    // The content security policy allows no data: URL.
    assetsInlineLimit: 0,
    // The first browsers with light-dark().
    cssTarget: ["chrome123", "firefox120", "safari17.5"],
    chunkSizeWarningLimit: 700,
    license: { fileName: "licenses.txt" },
  },
});
