import type { Event } from "@patchlane/client/event";
import { IncidentState } from "@patchlane/client/incident";
import {
  type Leg,
  type Proof,
  ProofKind as Kind,
  ProofStatus as Status,
  Reading,
} from "@patchlane/client/verification";
import { Circle, CircleCheck, CircleDashed, CircleHelp, CircleMinus, CircleX } from "lucide-react";
import { commandLine, count, label, took } from "../lib/format";
import type { Look } from "../ui/Badges";
import { Card, Disclosure, Output, Prose } from "../ui/Card";

const looks: Partial<Record<Status, Look>> = {
  [Status.HELD]: { tone: "good", Icon: CircleCheck, text: "held" },
  [Status.FAILED]: { tone: "bad", Icon: CircleX, text: "failed" },
  [Status.INCONCLUSIVE]: { tone: "unsure", Icon: CircleHelp, text: "not measured" },
  [Status.ABSENT]: { tone: "warn", Icon: CircleDashed, text: "missing" },
  [Status.NOT_RUN]: { tone: "plain", Icon: CircleMinus, text: "not run" },
};

export const proofLook = (status: Status): Look => looks[status] ?? { tone: "plain", Icon: Circle, text: "unknown" };

interface Props {
  proofs: Proof[];
  legs?: Leg[];
}

export const Proofs = (props: Props) => (
  <Card title="Proofs" className="proofs" aside="measured out of the author’s reach">
    <ProofList {...props} />
  </Card>
);

export function ProofList({ proofs, legs = [] }: Props) {
  return (
    <>
      <ul>
        {proofs.map((proof) => {
          const { tone, Icon, text } = proofLook(proof.status);
          return (
            <li key={proof.kind} className={tone}>
              <Icon className="toned" />
              <b>{proof.title}</b>
              <small className="toned">{text}</small>
              <Prose text={proof.detail} />
              {proof.output && <Output text={proof.output} />}
            </li>
          );
        })}
      </ul>
      {legs.length > 0 && (
        <Disclosure summary={`The ${count(legs.length, "command")} behind them`}>
          <Output text={legs.map(describeLeg).join("\n\n")} />
        </Disclosure>
      )}
    </>
  );
}

function describeLeg(leg: Leg): string {
  const facts = [
    leg.name,
    leg.reading && label(Reading[leg.reading]).toLowerCase(),
    `exit ${leg.exitCode}`,
    took(leg.duration),
  ];
  return `# ${facts.filter(Boolean).join(", ")}\n${commandLine(leg.command)}`;
}

/** The proofs of the attempt under way, as its events come in. */
export function ProofsSoFar({ events }: { events: readonly Event[] }) {
  const seen = new Map<Kind, Proof>();
  for (const { detail } of events) {
    if (detail.case === "stateChanged" && detail.value.to === IncidentState.QUEUED) seen.clear();
    if (detail.case === "proofMeasured") seen.set(detail.value.kind, detail.value);
    if (detail.case === "verdictReached") for (const kind of seen.keys()) if (kind !== Kind.RED) seen.delete(kind);
  }
  return seen.size > 0 && <Proofs proofs={[...seen.values()]} />;
}
