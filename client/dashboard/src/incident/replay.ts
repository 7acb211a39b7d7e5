import { create } from "@bufbuild/protobuf";
import type { Event } from "@patchlane/client/event";
import { type Incident, IncidentState, StageSchema } from "@patchlane/client/incident";
import type { Sandbox } from "@patchlane/client/sandbox";

/** The incident as it stood after these events: nothing appears before it happened. */
export function incidentAfter(final: Incident, events: readonly Event[]): Incident {
  if ((events.at(-1)?.sequence ?? 0n) >= final.lastSequence) return final;
  const then: Incident = {
    ...final,
    state: IncidentState.QUEUED,
    stages: final.stages.slice(0, 1),
    run: 1,
    attempts: [],
    seats: [],
    leads: [],
    advisoryReview: "",
    guidance: "",
    reproduction: undefined,
    patch: undefined,
    report: undefined,
    verification: undefined,
    decision: undefined,
    outcome: undefined,
    spend: undefined,
  };
  const sandboxes = new Map<string, Sandbox>();
  const attempt = (number: number) => final.attempts.find((other) => other.number === number);
  for (const { detail, time } of events) {
    switch (detail.case) {
      case "stateChanged":
        if (detail.value.to === then.state) break;
        then.state = detail.value.to;
        then.stages.push(create(StageSchema, { state: then.state, startTime: time }));
        if (then.state === IncidentState.QUEUED) Object.assign(then, { run: then.run + 1, decision: undefined });
        if (then.state === IncidentState.PATCHING)
          Object.assign(then, { reproduction: final.reproduction, seats: final.seats });
        break;
      case "sandboxCreated":
      case "sandboxDestroyed":
        sandboxes.set(detail.value.id, detail.value);
        break;
      case "patchProposed":
        then.patch = attempt(detail.value.attempt)?.patch;
        then.report = attempt(detail.value.attempt)?.report;
        then.verification = undefined;
        break;
      case "verdictReached":
        then.verification = attempt(detail.value.attempt)?.verification;
        then.attempts = final.attempts.filter((other) => other.number <= detail.value.attempt);
        break;
      case "decided":
        then.decision = detail.value;
    }
  }
  return { ...then, sandboxes: [...sandboxes.values()] };
}
