import type { Event } from "@patchlane/client/event";
import type { Incident } from "@patchlane/client/incident";
import { useQuery } from "@tanstack/react-query";
import { History, Pause, Play, RotateCcw, SkipForward } from "lucide-react";
import { useEffect, useMemo, useState } from "react";
import { Link } from "wouter";
import { allPages, api, queries } from "../api/client";
import { incidentQuery } from "../api/resources";
import { dateTime, elapsed, ms } from "../lib/format";
import { Loaded } from "../ui/States";
import { IncidentView } from "./IncidentView";
import { incidentAfter } from "./replay";

export function ReplayPage({ id }: { id: string }) {
  const recording = useQuery({
    queryKey: ["recording", id],
    async queryFn() {
      const incident = await queries.fetchQuery(incidentQuery(id));
      const list = (page: { pageToken: string }) => api.listEvents({ ...page, incidentId: id, pageSize: 500 });
      const events = await allPages(list, (page) => page.events);
      return { incident, events: events.filter(({ sequence }) => sequence <= incident.lastSequence) };
    },
    structuralSharing: false,
    refetchOnWindowFocus: false,
    gcTime: 0,
  });
  return <Loaded query={recording}>{(data) => <Player {...data} />}</Loaded>;
}

const speeds = [0.25, 0.5, 1, 2, 4, 16];

function Player({ incident, events }: { incident: Incident; events: Event[] }) {
  const start = ms(incident.createTime);
  const length = Math.max(ms(events.at(-1)?.time) - start, 0);
  const [position, setPosition] = useState(0);
  const [paused, setPaused] = useState(false);
  const [speed, setSpeed] = useState(1);
  const finished = position >= length;
  const playing = !paused && !finished;
  useEffect(() => {
    if (!playing) return;
    let last = performance.now();
    const timer = setInterval(() => {
      const step = (performance.now() - last) * speed;
      last = performance.now();
      setPosition((old) => Math.min(old + step, length));
    }, 50);
    return () => clearInterval(timer);
  }, [playing, speed, length]);

  const next = finished ? -1 : events.findIndex((event) => ms(event.time) - start > position);
  const past = useMemo(() => (next < 0 ? events : events.slice(0, Math.max(next, 1))), [events, next]);
  const then = useMemo(() => incidentAfter(incident, past), [incident, past]);
  function skip() {
    const stage = events.slice(past.length).find((event) => event.detail.case === "stateChanged");
    setPosition(stage ? Math.min(ms(stage.time) - start, length) : length);
  }
  function toggle() {
    if (finished) setPosition(0);
    setPaused(playing);
  }
  const [Icon, verb] = finished ? [RotateCcw, "Play again"] : playing ? [Pause, "Pause"] : [Play, "Play"];
  return (
    <>
      <section className="player" aria-label="Replay">
        <p className="with-icon">
          <History />
          <b>Replay</b> <span>recorded {dateTime(incident.createTime)}</span>
        </p>
        <button onClick={toggle} aria-label={verb} title={verb}>
          <Icon />
        </button>
        <button onClick={skip} disabled={finished} aria-label="Next stage" title="Next stage">
          <SkipForward />
        </button>
        <input
          type="range"
          aria-label="Position"
          aria-valuetext={elapsed(position)}
          max={length}
          step="any"
          value={position}
          onChange={(event) => setPosition(event.target.valueAsNumber)}
        />
        <span className="clock">
          {elapsed(position)} / {elapsed(length)}
        </span>
        <select aria-label="Speed" value={speed} onChange={(event) => setSpeed(Number(event.target.value))}>
          {speeds.map((value) => (
            <option key={value} value={value}>
              {value}×
            </option>
          ))}
        </select>
      </section>
      <IncidentView
        incident={then}
        events={past}
        now={start + position}
        actions={
          <Link className="button" href={`/incidents/${incident.id}`}>
            Leave the replay
          </Link>
        }
      />
    </>
  );
}
