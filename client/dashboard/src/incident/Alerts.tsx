import { DeliveryState } from "@patchlane/client/delivery";
import type { Incident } from "@patchlane/client/incident";
import { Info, TriangleAlert } from "lucide-react";
import { Link } from "wouter";
import { count, dateTime, moneys, visible } from "../lib/format";
import { Prose } from "../ui/Card";
import { Notice } from "../ui/States";

/** What a reader must know before anything further down the page. */
export function Alerts({ incident }: { incident: Incident }) {
  const { impact, deliveries, origin, benchmarkId } = incident;
  const troubled = deliveries.filter(({ state, attempts }) => state !== DeliveryState.DELIVERED && attempts > 0);
  return (
    <>
      <RejectedBefore incident={incident} />
      {impact && impact.unreviewed.length > 0 && (
        <Notice tone="warn" Icon={TriangleAlert}>
          <b>
            The approval did not cover {count(impact.unreviewed.length, "later transfer")} (
            {moneys(impact.unreviewedTotals)}).
          </b>{" "}
          See “Not yet reviewed” below.
        </Notice>
      )}
      {troubled.map(({ id, kind, state, destination, detail }) => (
        <Notice key={id} tone={state === DeliveryState.FAILED ? "bad" : "warn"} Icon={TriangleAlert}>
          <b>
            The {kind.replace("-", " ")} to {destination} {state === DeliveryState.FAILED ? "failed" : "is delayed"}:
          </b>{" "}
          {visible(detail)}
        </Notice>
      ))}
      {origin && (
        <Notice tone="plain" Icon={Info}>
          This judges the patch of <Link href={`/incidents/${origin.incidentId}`}>an earlier incident</Link> on later
          source.
        </Notice>
      )}
      {benchmarkId && (
        <Notice tone="plain" Icon={Info}>
          This is a run of <Link href={`/benchmarks/${benchmarkId}`}>a benchmark</Link>. Its patch is only scored, and
          nobody decides on it.
        </Notice>
      )}
    </>
  );
}

export function RejectedBefore({ incident: { id, patch } }: { incident: Incident }) {
  if (!patch?.rejection) return null;
  const { caller, time, incidentId, comment } = patch.rejection;
  return (
    <Notice tone="warn" Icon={TriangleAlert}>
      <b>{caller} rejected this patch before</b>, on {dateTime(time)}, in{" "}
      {incidentId === id ? "an earlier run" : <Link href={`/incidents/${incidentId}`}>another incident</Link>}.
      <Prose text={comment} />
    </Notice>
  );
}
