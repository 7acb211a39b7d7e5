// A test's hands on the official MCP client: node mcp-client.js URL, with the token in TOKEN.
// It prints the server's tools, then answers each line {name, arguments} with {text, failed}.
import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const print = (text, failed = false) => console.log(JSON.stringify({ text, failed }));

const client = new Client({ name: "patchlane-test", version: "1" });
const requestInit = { headers: { Authorization: `Bearer ${process.env.TOKEN}` } };
await client.connect(new StreamableHTTPClientTransport(new URL(process.argv[2]), { requestInit }));
print((await client.listTools()).tools.map((tool) => tool.name).join(" "));

for await (const line of createInterface({ input: process.stdin })) {
  try {
    const result = await client.callTool(JSON.parse(line));
    print(result.content[0].text, result.isError);
  } catch (error) {
    print(String(error), true);
  }
}
await client.close();
