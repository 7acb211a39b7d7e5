import type { Incident } from "@patchlane/client/incident";
import { useQuery } from "@tanstack/react-query";
import { CloudOff, Play } from "lucide-react";
import { useEffect } from "react";
import { Link } from "wouter";
import { incidentQuery } from "../api/resources";
import { cursor, useTimeline } from "../api/timeline";
import { hasEnded, working } from "../lib/states";
import { useNow } from "../lib/useNow";
import { Loaded, Notice, Problem } from "../ui/States";
import { Decide } from "./Decide";
import { IncidentView } from "./IncidentView";
import { Steer } from "./Steer";

export function IncidentPage({ id }: { id: string }) {
  // An incident's stream ends with it, but someone may retry it, and deliveries go on.
  const query = useQuery({ ...incidentQuery(id), refetchInterval: 10_000 });
  return <Loaded query={query}>{(incident) => <Live incident={incident} refetch={query.refetch} />}</Loaded>;
}

function Live({
  incident,
  refetch,
}: {
  incident: Incident;
  refetch: (options: { cancelRefetch: boolean }) => unknown;
}) {
  const feed = useTimeline(incident.id, incident.lastSequence);
  const behind = cursor(feed.events) > incident.lastSequence;
  useEffect(() => {
    if (!behind) return;
    const timer = setInterval(() => refetch({ cancelRefetch: false }), 250);
    return () => clearInterval(timer);
  }, [behind, refetch]);
  const busy = working.includes(incident.state);
  const now = useNow(busy ? 200 : hasEnded(incident.state) ? undefined : 1000);
  return (
    <>
      {feed.status === "reconnecting" && (
        <Notice tone="warn" Icon={CloudOff}>
          The connection dropped. Reconnecting; nothing will be missed.
        </Notice>
      )}
      <Problem error={feed.error} />
      <IncidentView
        incident={incident}
        events={feed.events}
        now={now}
        decision={<Decide incident={incident} />}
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
    </>
  );
}
