// A test's hands on the official MCP client: node mcp-client.js URL, with the token in TOKEN.
// It prints the server's tools, then answers each line {name, arguments} with {text, failed}.
// Each answer also says how often the call reported progress, and names the tools as last listed.
import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ToolListChangedNotificationSchema } from "@modelcontextprotocol/sdk/types.js";

const client = new Client({ name: "patchlane-test", version: "1" });
const requestInit = { headers: { Authorization: `Bearer ${process.env.TOKEN}` } };
await client.connect(new StreamableHTTPClientTransport(new URL(process.argv[2]), { requestInit }));

let listed = client.listTools();
client.setNotificationHandler(ToolListChangedNotificationSchema, () => {
  listed = client.listTools();
});
const print = async (text, failed = false, progress = 0) => {
  const tools = (await listed).tools.map((tool) => tool.name);
  console.log(JSON.stringify({ text, failed, progress, tools }));
};
await print("");

for await (const line of createInterface({ input: process.stdin })) {
  let progress = 0;
  try {
    const result = await client.callTool(JSON.parse(line), undefined, { onprogress: () => progress++ });
    await print(result.content[0].text, result.isError, progress);
  } catch (error) {
    await print(String(error), true);
  }
}
await client.close();
