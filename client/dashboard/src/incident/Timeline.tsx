import type { Event } from "@patchlane/client/event";
import {
  Ban,
  Box,
  ChevronRight,
  CircleDot,
  Dot,
  GitCommitHorizontal,
  Hourglass,
  type LucideIcon,
  Send,
  Terminal,
  UserCheck,
  Wrench,
} from "lucide-react";
import { memo, useCallback, useMemo, useState } from "react";
import { commandLine, count, elapsed, ms, took, visible } from "../lib/format";
import { stateLook, type Tone, verdictLook } from "../ui/Badges";
import { Card, Output } from "../ui/Card";
import { LongList } from "../ui/LongList";
import { proofLook } from "./Proofs";

const routine = new Set<Event["detail"]["case"]>(["commandRan", "toolCalled", "sandboxCreated", "sandboxDestroyed"]);

export function Timeline({ events, start, live }: { events: readonly Event[]; start: number; live: boolean }) {
  // Commands show that work goes on. Afterwards they would bury the story.
  const [chosen, setEverything] = useState<boolean>();
  const everything = chosen ?? live;
  // Kept here, since a row that scrolls far out of view is unmounted.
  const [expanded, setExpanded] = useState<ReadonlySet<bigint>>(new Set());
  const toggle = useCallback((sequence: bigint) => {
    setExpanded((old) => {
      const next = new Set(old);
      if (!next.delete(sequence)) next.add(sequence);
      return next;
    });
  }, []);
  const shown = useMemo(() => {
    const latestProgress = new Map<string, Event>();
    for (const event of events)
      if (event.detail.case === "progress") latestProgress.set(event.detail.value.step, event);
    return events.filter((event) =>
      event.detail.case === "progress"
        ? latestProgress.get(event.detail.value.step) === event
        : everything || !routine.has(event.detail.case),
    );
  }, [events, everything]);
  return (
    <Card
      title="Timeline"
      className="timeline"
      aside={
        <>
          {count(events.length, "event")}
          <label className="check">
            <input type="checkbox" checked={everything} onChange={(event) => setEverything(event.target.checked)} />
            Show commands
          </label>
        </>
      }
    >
      {shown.length === 0 ? (
        <p className="body muted">Waiting for the first event…</p>
      ) : (
        <LongList name="Events" className="events" items={shown} rowHeight={30} follow={live}>
          {(event) => <Row event={event} start={start} open={expanded.has(event.sequence)} toggle={toggle} />}
        </LongList>
      )}
    </Card>
  );
}

interface RowProps {
  event: Event;
  start: number;
  open: boolean;
  toggle: (sequence: bigint) => void;
}

const Row = memo(function Row({ event, start, open, toggle }: RowProps) {
  const { tone, Icon } = eventLook(event);
  const more = details(event);
  const line = (
    <>
      <time>{elapsed(ms(event.time) - start)}</time>
      <Icon className={`toned ${tone}`} />
      <span className="what">{visible(event.summary)}</span>
    </>
  );
  return (
    <div className="event" data-kind={event.detail.case} data-sequence={event.sequence}>
      {more ? (
        <button className="line" aria-expanded={open} onClick={() => toggle(event.sequence)}>
          {line}
          <ChevronRight className="chevron" />
        </button>
      ) : (
        <div className="line">{line}</div>
      )}
      {open && <Output text={more} />}
    </div>
  );
});

const icons: Partial<Record<string, LucideIcon>> = {
  progress: Hourglass,
  sandboxCreated: Box,
  sandboxDestroyed: Box,
  commandRan: Terminal,
  toolCalled: Wrench,
  patchProposed: GitCommitHorizontal,
  decided: UserCheck,
  deliveryChanged: Send,
};

function eventLook({ detail }: Event): { tone: Tone; Icon: LucideIcon } {
  if (detail.case === "stateChanged") return { tone: stateLook(detail.value.to).tone, Icon: CircleDot };
  if (detail.case === "proofMeasured") return proofLook(detail.value.status);
  if (detail.case === "verdictReached") return verdictLook(detail.value);
  if (detail.case === "toolCalled" && detail.value.blocked) return { tone: "warn", Icon: Ban };
  return { tone: "plain", Icon: icons[detail.case ?? ""] ?? Dot };
}

function details({ detail }: Event): string {
  const join = (...parts: string[]) =>
    parts
      .map((part) => part.trimEnd())
      .filter(Boolean)
      .join("\n");
  switch (detail.case) {
    case "commandRan": {
      const { command, output, exitCode, duration, sandboxId } = detail.value;
      return join(`$ ${commandLine(command)}`, output, `# exit ${exitCode} after ${took(duration)}, in ${sandboxId}`);
    }
    case "toolCalled": {
      const { tool, result, blocked, failed, duration } = detail.value;
      return join(
        `${tool} ${detail.value.arguments}`,
        result,
        `# ${blocked ? "blocked" : failed ? "failed" : "done"} after ${took(duration)}`,
      );
    }
    case "note":
      return detail.value.text;
    default:
      return "";
  }
}
