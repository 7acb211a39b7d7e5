import type { Attempt, Incident } from "@patchlane/client/incident";
import { useState } from "react";
import { cost, count, elapsed, ms, number } from "../lib/format";
import { untested } from "../lib/review";
import { VerdictLabel } from "../ui/Badges";
import { Card, Facts, Prose } from "../ui/Card";
import { Diff } from "./Diff";
import { ProofList } from "./Proofs";

export function Engineers({ incident: { seats, spend } }: { incident: Incident }) {
  if (seats.length === 0) return null;
  return (
    <Card title="Engineers">
      <div className="body stack">
        {seats.map((seat, i) => (
          <div key={i}>
            <h3>
              {seat.engineer} <small>{[seat.role, seat.model || "no model"].join(" · ")}</small>
            </h3>
            <p className="muted">{seat.isolation}</p>
          </div>
        ))}
        <Facts
          rows={{
            Time: spend?.milliseconds && elapsed(Number(spend.milliseconds)),
            Tokens:
              cost(spend) &&
              spend &&
              `${number(spend.inputTokens)} in (${number(spend.cachedInputTokens)} cached), ${number(spend.outputTokens)} out`,
            Cost: cost(spend) || (spend && "No tokens counted"),
            Turns: spend?.turns,
            Tools: spend?.toolCalls && `${count(spend.toolCalls, "call")}, ${spend.blockedToolCalls} blocked`,
          }}
        />
      </div>
    </Card>
  );
}

export function Attempts({ attempts }: { attempts: Attempt[] }) {
  if (attempts.length === 0) return null;
  return (
    <Card title="Attempts" className="attempts" aside="every one stays in the evidence">
      {attempts.map((attempt) => (
        <AttemptRow key={attempt.number} attempt={attempt} />
      ))}
    </Card>
  );
}

function AttemptRow({ attempt }: { attempt: Attempt }) {
  const [open, setOpen] = useState(false);
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <b>
          {attempt.number}. {attempt.engineer}
        </b>
        {attempt.gaveUp ? (
          <span>No patch</span>
        ) : attempt.verification ? (
          <VerdictLabel of={attempt.verification} />
        ) : (
          <span>Not judged</span>
        )}
        <small>
          {attempt.run > 1 && `run ${attempt.run} · `}
          {attempt.endTime && elapsed(ms(attempt.endTime) - ms(attempt.startTime))}
        </small>
      </summary>
      <div className="body">
        <Prose text={attempt.gaveUp || attempt.verification?.reason} />
        <Prose text={untested(attempt.verification?.suite)} />
        {attempt.decision && <Prose text={`Declined by ${attempt.decision.caller}. ${attempt.decision.comment}`} />}
      </div>
      {open && attempt.patch?.diff && <Diff diff={attempt.patch.diff} flags={attempt.verification?.flags} />}
      {open && attempt.verification && (
        <div className="proofs">
          <ProofList proofs={attempt.verification.proofs} legs={attempt.verification.legs} />
        </div>
      )}
    </details>
  );
}
