import type { Event } from "@patchlane/client/event";
import { type Incident, IncidentState } from "@patchlane/client/incident";
import { memo, type ReactNode } from "react";
import { dateTime, ms, visible } from "../lib/format";
import { working } from "../lib/states";
import { SeverityLabel, StateBadge } from "../ui/Badges";
import { Alerts } from "./Alerts";
import { Attempts, Engineers } from "./Engineering";
import { Chain } from "./Chain";
import { Examples } from "./Examples";
import { FindingCard } from "./FindingCard";
import { Deliveries, Downloads } from "./Handover";
import { PatchCard } from "./PatchCard";
import { Proofs, ProofsSoFar } from "./Proofs";
import { Questions } from "./Questions";
import { Reversals } from "./Reversals";
import { Runs } from "./Runs";
import { Sandboxes } from "./Sandboxes";
import { Stepper } from "./Stepper";
import { Summary } from "./Summary";
import { Timeline } from "./Timeline";

interface Props {
  incident: Incident;
  events: readonly Event[];
  now: number;
  actions: ReactNode;
  /** Left out of a replay, where nothing can be done. */
  decision?: ReactNode;
}

export function IncidentView({ incident, events, now, actions, decision }: Props) {
  const { finding } = incident;
  return (
    <>
      <header className="page-heading">
        <title>{`${finding?.title} · Patchlane`}</title>
        <div>
          <h1>{visible(finding?.title ?? "")}</h1>
          <p className="meta">
            <span role="status" aria-label="State">
              <StateBadge state={incident.state} />
            </span>
            {finding && <SeverityLabel severity={finding.severity} />}
            <span>{finding?.target}</span>
            <span>
              Raised by {incident.reporter}, {dateTime(incident.createTime)}
            </span>
            {incident.run > 1 && <span>Run {incident.run}</span>}
          </p>
        </div>
        <div className="actions">{actions}</div>
      </header>
      <Alerts incident={incident} />
      <Stepper incident={incident} now={now} />
      {!working.includes(incident.state) && <Summary incident={incident}>{decision}</Summary>}
      <Cards incident={incident} events={events} interactive={decision !== undefined} />
      <Sandboxes sandboxes={incident.sandboxes} events={events} now={now} />
    </>
  );
}

/** While the pipeline works, the timeline leads. Once it has stopped, the evidence does. */
const Cards = memo(function Cards({
  incident,
  events,
  interactive,
}: Pick<Props, "incident" | "events"> & { interactive: boolean }) {
  const busy = working.includes(incident.state);
  const verification = busy ? undefined : incident.verification;
  const timeline = <Timeline key="timeline" events={events} start={ms(incident.createTime)} live={busy} />;
  return (
    <div className={busy ? "columns" : "columns evidence-first"}>
      <div>
        {[
          busy && timeline,
          verification && <Questions key="questions" questions={verification.questions} decision={incident.decision} />,
          incident.patch && (!busy || incident.state === IncidentState.VERIFYING) && (
            <PatchCard
              key="patch"
              patch={incident.patch}
              report={incident.report}
              flags={verification?.flags}
              review={incident.advisoryReview}
            />
          ),
          verification && <Examples key="examples" incident={incident} interactive={interactive} />,
          verification && <Chain key="chain" verification={verification} reproduction={incident.reproduction} />,
          <Attempts key="attempts" attempts={incident.attempts} />,
          <Reversals key="reversals" incident={incident} />,
          !busy && timeline,
        ]}
      </div>
      <div>
        {verification ? (
          <Proofs proofs={verification.proofs} legs={verification.legs} />
        ) : (
          busy && <ProofsSoFar events={events} />
        )}
        <FindingCard incident={incident} />
        <Runs runs={incident.runs} />
        <Engineers incident={incident} />
        {interactive && <Deliveries incident={incident} />}
        {interactive && !busy && <Downloads incident={incident} />}
      </div>
    </div>
  );
});
