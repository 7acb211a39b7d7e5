import { IncidentState } from "@patchlane/client/incident";

/** The pipeline will move these on by itself. */
export const working = [
  IncidentState.QUEUED,
  IncidentState.REPRODUCING,
  IncidentState.PATCHING,
  IncidentState.VERIFYING,
];

export const waiting = [IncidentState.AWAITING_APPROVAL, IncidentState.AWAITING_REPRODUCER];

export const endedUnresolved = [
  IncidentState.DECLINED,
  IncidentState.UNFIXED,
  IncidentState.INCONCLUSIVE,
  IncidentState.CANCELLED,
];

export const hasEnded = (state: IncidentState) => state === IncidentState.RESOLVED || endedUnresolved.includes(state);
