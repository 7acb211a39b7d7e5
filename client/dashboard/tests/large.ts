import { BinaryWriter, WireType } from "@bufbuild/protobuf/wire";
import type { Page } from "@playwright/test";
import { fixture, type Server } from "./server";

/** Returns a verified incident whose patch also adds a file of this many lines. */
export function raiseLongPatch(server: Server, length: number) {
  const lines = [
    "package shop",
    ...Array.from({ length: length - 1 }, (_, i) => `const rate${i + 1} = ${i} // basis points`),
  ];
  const added = `--- /dev/null\n+++ b/rates.go\n@@ -0,0 +1,${length} @@\n${lines.map((line) => `+${line}\n`).join("")}`;
  const id = server.raise(fixture("right.diff").toString() + added);
  server.run(["watch", id]);
  return id;
}

/** One message of a Connect stream. */
function frame(flags: number, payload: Uint8Array) {
  const header = Buffer.from([flags, 0, 0, 0, 0]);
  header.writeUInt32BE(payload.length, 1);
  return Buffer.concat([header, payload]);
}

const afterRealEvents = 1_000_000;

/** No quick incident has thousands of events, so this makes up the stream. */
export async function streamEvents(page: Page, length: number) {
  const events = Array.from({ length }, (_, i) => {
    const response = new BinaryWriter();
    const event = response.tag(1, WireType.LengthDelimited).fork();
    event.tag(1, WireType.Varint).int64(afterRealEvents + i);
    event.tag(3, WireType.LengthDelimited).string(`event ${i + 1}`);
    return frame(0, event.join().finish());
  });
  await page.route("**/StreamTimeline", (route) =>
    route.fulfill({
      contentType: "application/connect+proto",
      body: Buffer.concat([...events, frame(2, Buffer.from("{}"))]),
    }),
  );
}
