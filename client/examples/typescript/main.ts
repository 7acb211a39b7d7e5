// Raises a demo bank incident, watches it, and approves its verified patch.
// Reads PATCHLANE_URL, and an admin's token from PATCHLANE_TOKEN.
import { createClient } from "@connectrpc/connect";
import { createConnectTransport } from "@connectrpc/connect-node";
import { IncidentState } from "@patchlane/client/incident";
import { PatchlaneService } from "@patchlane/client/service";

const baseUrl = process.env.PATCHLANE_URL ?? "http://127.0.0.1:8080";
const client = createClient(PatchlaneService, createConnectTransport({ baseUrl, httpVersion: "1.1" }));
const headers = { Authorization: `Bearer ${process.env.PATCHLANE_TOKEN}` };

const raised = await client.triggerIncident(
  { requestId: crypto.randomUUID(), subject: { case: "scenario", value: { bugs: [{ caseId: "ownership-check" }] } } },
  { headers },
);
const incidentId = raised.incident?.id;

// The stream ends by itself if the incident ends with no patch.
const watching = new AbortController();
for await (const { message } of client.streamTimeline({ incidentId }, { headers, signal: watching.signal })) {
  if (message.case !== "event") continue;
  const { sequence, summary, detail } = message.value;
  console.log(`${sequence} ${summary}`);
  if (detail.case === "stateChanged" && detail.value.to === IncidentState.AWAITING_APPROVAL) break;
}
watching.abort();

const { incident } = await client.getIncident({ incidentId }, { headers });
if (incident?.state !== IncidentState.AWAITING_APPROVAL) {
  throw new Error(`no verified patch: ${incident?.outcome?.reason}`);
}

// The digests bind the approval to what was read.
console.log(incident.patch?.diff);
await client.approve(
  {
    incidentId,
    patchSha256: incident.patch?.sha256,
    treeSha256: incident.verification?.hashes?.after,
    reversalsSha256: incident.impact?.reversalsSha256,
  },
  { headers },
);
console.log("approved", incidentId);
