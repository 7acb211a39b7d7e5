import { create } from "@bufbuild/protobuf";
import type { Delivery } from "@patchlane/client/delivery";
import type { Event } from "@patchlane/client/event";
import { MoneySchema } from "@patchlane/client/finding";
import { type Attempt, type Impact, type Incident, IncidentState, StageSchema } from "@patchlane/client/incident";
import type { Sandbox } from "@patchlane/client/sandbox";
import { ms } from "../lib/format";
import { working } from "../lib/states";

const noResults = { patch: undefined, report: undefined, verification: undefined, decision: undefined };

/**
 * The incident as it stood after these events, for the live page and the replay alike. The events say what had
 * happened, and `stored` has the records that they point to.
 */
export function incidentAfter(stored: Incident, events: readonly Event[]): Incident {
  const last = events.at(-1);
  const then = applyEvents(stored, events);
  const run = stored.runs[then.run - 1];
  const isLastRun = then.run === stored.run;
  const results = isLastRun ? stored : run;
  const reproduced = ![IncidentState.QUEUED, IncidentState.REPRODUCING].includes(then.state);
  const { state, outcome, decision } = then;
  return {
    ...then,
    runs: run ? [...stored.runs.slice(0, then.run - 1), { ...run, state, outcome, decision }] : [],
    guidance: run?.guidance ?? "",
    engineers: results?.engineers ?? [],
    base: results?.base,
    reproduction: reproduced ? results?.reproduction : undefined,
    advisoryReview: working.includes(state) ? "" : (results?.advisoryReview ?? ""),
    attempts: attemptsAfter(stored, events, then.run),
    ...listsAt(stored, then, last),
  };
}

function applyEvents(stored: Incident, events: readonly Event[]): Incident {
  const then: Incident = {
    ...stored,
    ...noResults,
    state: IncidentState.UNSPECIFIED,
    run: 0,
    stages: [],
    impact: undefined,
  };
  const sandboxes = new Map<string, Sandbox>();
  const deliveries = new Map<string, Delivery>();
  for (const { detail, time, moment } of events) {
    switch (detail.case) {
      case "stateChanged": {
        const { to, outcome } = detail.value;
        if (to === then.state) break;
        if (to === IncidentState.QUEUED) Object.assign(then, noResults, { run: then.run + 1 });
        const run = stored.runs[then.run - 1];
        // An event with no moment has no outcome either.
        then.outcome = !moment && run?.state === to ? run.outcome : outcome;
        then.state = to;
        then.stages.push(create(StageSchema, { state: to, startTime: time }));
        break;
      }
      case "patchProposed": {
        const { patch, report } = stored.attempts[detail.value.attempt - 1] ?? {};
        Object.assign(then, noResults, { patch, report });
        break;
      }
      case "verdictReached":
        then.verification = stored.attempts[detail.value.attempt - 1]?.verification;
        break;
      case "decided":
        then.decision = detail.value;
        break;
      case "impactChanged":
        then.impact = withTotals(detail.value);
        break;
      case "deliveryChanged":
        deliveries.set(detail.value.id, detail.value);
        break;
      case "sandboxCreated":
      case "sandboxDestroyed":
        sandboxes.set(detail.value.id, detail.value);
    }
  }
  return { ...then, sandboxes: [...sandboxes.values()], deliveries: [...deliveries.values()] };
}

/** An event that was stored before amounts had currencies is in dollars. */
function withTotals(impact: Impact): Impact {
  if (impact.totals.length > 0 || impact.transactions === 0) return impact;
  return { ...impact, totals: [create(MoneySchema, { currency: "USD", minorUnits: impact.amountCents, digits: 2 })] };
}

function attemptsAfter(stored: Incident, events: readonly Event[], run: number): Attempt[] {
  const last = events.at(-1);
  const numbers = (kind: "patchProposed" | "verdictReached") =>
    new Set(events.flatMap(({ detail }) => (detail.case === kind ? detail.value.attempt : [])));
  const [proposed, judged] = [numbers("patchProposed"), numbers("verdictReached")];
  const hadBegun = ({ number, gaveUp, endTime }: Attempt) =>
    last?.moment ? number <= last.moment.attempts : gaveUp ? ms(endTime) <= ms(last?.time) : proposed.has(number);
  return stored.attempts.filter(hadBegun).map((attempt) => ({
    ...attempt,
    ...(attempt.patch && !judged.has(attempt.number) && { verification: undefined, endTime: undefined }),
    decision: attempt.run < run ? attempt.decision : undefined,
  }));
}

/** The lists and sums, some of which grow between one event and the next. */
function listsAt(stored: Incident, then: Incident, last?: Event): Partial<Incident> {
  if (last?.sequence === stored.lastSequence) return { impact: stored.impact, deliveries: stored.deliveries };
  const { finding } = stored;
  const { impact } = then;
  const moment = last?.moment;
  const hadEngineers = then.stages.some(({ state }) => state === IncidentState.PATCHING);
  const transactions = [...(finding?.transactions ?? []), ...(stored.impact?.unreviewed ?? [])];
  const listed = impact?.transactions ?? 0;
  return {
    spend: moment?.spend,
    leads: stored.leads.slice(0, moment?.leads ?? 0),
    seats: stored.seats.slice(0, moment?.seats ?? (hadEngineers ? undefined : 0)),
    impact: impact && { ...impact, unreviewed: transactions.slice(listed, listed + impact.unreviewedCount) },
    finding: finding && {
      ...finding,
      severity: moment?.severity ?? finding.severity,
      transactions: transactions.slice(0, listed),
      // Only the last run's is stored.
      reproducer: then.run === stored.run ? finding.reproducer : undefined,
    },
  };
}
