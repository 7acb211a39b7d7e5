import type { Incident } from "@patchlane/client/incident";
import { useQuery } from "@tanstack/react-query";
import { CloudOff, Play } from "lucide-react";
import { useEffect, useMemo, useState } from "react";
import { Link } from "wouter";
import { incidentQuery } from "../api/resources";
import { cursor, useTimeline } from "../api/timeline";
import { hasEnded, working } from "../lib/states";
import { useNow } from "../lib/useNow";
import { useStalled } from "../ui/Liveness";
import { Loaded, Notice, Problem } from "../ui/States";
import { type Deciding, DecisionButtons, DecisionDialog } from "./Decide";
import { IncidentView } from "./IncidentView";
import { incidentAfter } from "./replay";
import { Steer } from "./Steer";

export function IncidentPage({ id }: { id: string }) {
  // An incident's stream ends with it, but someone may retry it, and deliveries go on.
  const query = useQuery({ ...incidentQuery(id), refetchInterval: 10_000 });
  return <Loaded query={query}>{(incident) => <Live stored={incident} refetch={query.refetch} />}</Loaded>;
}

function Live({ stored, refetch }: { stored: Incident; refetch: (options: { cancelRefetch: boolean }) => unknown }) {
  const feed = useTimeline(stored.id, stored.lastSequence);
  const incident = useMemo(() => {
    const known = feed.events.filter(({ sequence }) => sequence <= stored.lastSequence);
    // The stored incident stands in until its events have come.
    return cursor(known) === stored.lastSequence ? incidentAfter(stored, known) : stored;
  }, [stored, feed.events]);
  const [deciding, setDeciding] = useState<Deciding>();
  const stalled = useStalled();
  const behind = cursor(feed.events) > stored.lastSequence;
  useEffect(() => {
    if (!behind) return;
    const timer = setInterval(() => refetch({ cancelRefetch: false }), 250);
    return () => clearInterval(timer);
  }, [behind, refetch]);
  const busy = working.includes(incident.state);
  const now = useNow(stalled || hasEnded(incident.state) ? undefined : busy ? 200 : 1000);
  return (
    <>
      {feed.status === "reconnecting" && !stalled && (
        <Notice tone="warn" Icon={CloudOff}>
          <b>This page is no longer live.</b> The connection dropped. It is reconnecting, and will miss nothing.
        </Notice>
      )}
      <Problem error={feed.error} />
      <IncidentView
        incident={incident}
        events={feed.events}
        now={now}
        decision={<DecisionButtons incident={incident} begin={setDeciding} />}
        actions={
          <>
            {!busy && (
              <Link className="button" href={`/incidents/${incident.id}/replay`}>
                <Play /> Replay
              </Link>
            )}
            <Steer incident={incident} />
          </>
        }
      />
      {deciding && <DecisionDialog {...deciding} now={incident} close={() => setDeciding(undefined)} />}
    </>
  );
}
