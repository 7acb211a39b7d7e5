import { type Incident, IncidentState as State } from "@patchlane/client/incident";
import { Check, Circle } from "lucide-react";
import { elapsed, ms } from "../lib/format";
import { endedUnresolved, hasEnded } from "../lib/states";
import { stateLook } from "../ui/Badges";

const steps = [
  { name: "Queue", states: [State.QUEUED] },
  { name: "Reproduce", states: [State.REPRODUCING, State.AWAITING_REPRODUCER] },
  { name: "Patch", states: [State.PATCHING] },
  { name: "Verify", states: [State.VERIFYING] },
  { name: "Decide", states: [State.AWAITING_APPROVAL] },
];

/** The latest run's stages, with the time spent in each over all of its attempts. */
export function Stepper({ incident, now }: { incident: Incident; now: number }) {
  const runStart = incident.stages.findLastIndex((stage) => stage.state === State.QUEUED);
  const stages = incident.stages.slice(Math.max(runStart, 0));
  const spent = new Map<number, number>();
  let current = 0;
  stages.forEach((stage, i) => {
    const step = steps.findIndex(({ states }) => states.includes(stage.state));
    if (step < 0) return;
    const next = stages[i + 1];
    spent.set(step, (spent.get(step) ?? 0) + (next ? ms(next.startTime) : now) - ms(stage.startTime));
    current = step;
  });
  const look = stateLook(incident.state);
  return (
    <ol className="stepper" aria-label="Stages">
      {steps.map(({ name }, step) => {
        const time = spent.get(step);
        const done = step < current && time !== undefined;
        const { tone, Icon } =
          step === current ? look : done ? { tone: "done", Icon: Check } : { tone: "ahead", Icon: Circle };
        const stoppedHere = step === current && endedUnresolved.includes(incident.state);
        return (
          <li
            key={name}
            className={tone}
            aria-current={step === current && !hasEnded(incident.state) ? "step" : undefined}
          >
            <span className="with-icon">
              <Icon />
              {name}
            </span>
            <small>
              {time === undefined ? step < current && "skipped" : elapsed(time)}
              {stoppedHere && <span className="visually-hidden">, {look.text}</span>}
            </small>
          </li>
        );
      })}
    </ol>
  );
}
