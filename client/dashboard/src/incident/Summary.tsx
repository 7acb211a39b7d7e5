import { type Incident, IncidentState as State } from "@patchlane/client/incident";
import { ProofStatus, Strength, Verdict } from "@patchlane/client/verification";
import type { ReactNode } from "react";
import { count, dateTime, moneys, visible } from "../lib/format";
import { isReady, openQuestions, testName, untested } from "../lib/review";
import { type Look, stateLook, verdictLook } from "../ui/Badges";
import { Prose } from "../ui/Card";
import { LineCounts } from "./PatchCard";

/** The first screen's answers: what happened, what the patch is, why to believe it, what approving does. */
export function Summary({ incident, children }: { incident: Incident; children: ReactNode }) {
  const { verification, outcome } = incident;
  const { tone, Icon, text } = headline(incident);
  const notTested = untested(verification?.suite);
  const inconclusive = incident.state === State.INCONCLUSIVE;
  const rejected = verification?.verdict === Verdict.REJECTED;
  return (
    <section className={`card summary ${tone}`} aria-label="Verdict">
      <div className="verdict">
        <span className="seal">
          <Icon />
        </span>
        <div>
          <h2>{text}</h2>
          <Prose text={outcome?.reason || verification?.reason} />
          {notTested && <p>{notTested}.</p>}
          {inconclusive && rejected && <Prose text={`Why it was rejected: ${verification.reason}`} />}
          {inconclusive && !rejected && incident.patch && <p>This says nothing about the patch, for or against.</p>}
          {isReady(verification) && verification?.strength !== Strength.INDEPENDENT && (
            <p>Visible tests alone cannot tell a fix from a patch fitted to them, so read the diff.</p>
          )}
        </div>
        {children}
      </div>
      {verification && (
        <dl className="answers">
          <WhatHappened incident={incident} />
          <ThePatch incident={incident} />
          <WhyBelieve incident={incident} />
          <WhatNext incident={incident} />
        </dl>
      )}
    </section>
  );
}

function headline({ state, verification, decision }: Incident): Look {
  if (verification && [State.AWAITING_APPROVAL, State.RESOLVED, State.DECLINED].includes(state)) {
    // The verdict stands, but a declined patch must not look ready to ship.
    const look = verdictLook(verification);
    if (verification.verdict === Verdict.NEEDS_REVIEW && decision) {
      const verb = decision.approved ? "Approved" : "Declined";
      return { ...stateLook(state), tone: decision.approved ? "good" : "plain", text: `${verb} after review` };
    }
    return state === State.DECLINED
      ? { ...stateLook(state), tone: "plain", text: `Declined, though ${look.text.toLowerCase()}` }
      : look;
  }
  if (state !== State.UNFIXED) return stateLook(state);
  return {
    ...stateLook(state),
    text: verification?.verdict === Verdict.REJECTED ? "Patch rejected" : "No patch found",
  };
}

function Answer({ question, figure, children }: { question: string; figure: ReactNode; children: ReactNode }) {
  return (
    <div>
      <dt>{question}</dt>
      <dd className="figure">{figure}</dd>
      <dd>{children}</dd>
    </div>
  );
}

function WhatHappened({ incident: { impact, reproduction } }: { incident: Incident }) {
  if (impact?.transactions) {
    return (
      <Answer question="What happened" figure={`${moneys(impact.totals)} moved`}>
        in {count(impact.transactions, "transfer")}, from {count(impact.customers, "customer")}
      </Answer>
    );
  }
  const tests = reproduction?.tests ?? [];
  return (
    <Answer
      question="What happened"
      figure={tests.length ? `${count(tests.length, "test")} failed` : "The bug reproduced"}
    >
      <span className="clamp">{tests.map(testName).join(", ") || visible(reproduction?.identity ?? "")}</span>
    </Answer>
  );
}

function ThePatch({ incident: { patch, attempts, origin } }: { incident: Incident }) {
  if (!patch) return null;
  const engineer = attempts.findLast((attempt) => attempt.patch)?.engineer;
  const author = patch.authors.join(", ") || (engineer === "candidate" && origin?.engineer) || engineer;
  return (
    <Answer question="The patch" figure={<LineCounts patch={patch} />}>
      <span className="clamp">
        in {patch.files.length === 1 ? visible(patch.files.join()) : count(patch.files.length, "file")}
        {author && `, by ${author}`}
      </span>
    </Answer>
  );
}

function WhyBelieve({ incident: { verification } }: { incident: Incident }) {
  const proofs = verification?.proofs ?? [];
  const having = (status: ProofStatus) => proofs.filter((proof) => proof.status === status);
  const named = (prefix: string, status: ProofStatus) =>
    having(status).length > 0 &&
    `${prefix}: ${having(status)
      .map((proof) => `“${proof.title}”`)
      .join(", ")}`;
  const notes = [
    named("Did not hold", ProofStatus.FAILED),
    named("Not measured", ProofStatus.INCONCLUSIVE),
    named("Missing", ProofStatus.ABSENT),
  ].filter(Boolean);
  const flags = verification?.flags.length;
  return (
    <Answer
      question={isReady(verification) ? "Why believe it" : "What was measured"}
      figure={`${having(ProofStatus.HELD).length} of ${proofs.length} proofs held`}
    >
      {notes.join(". ") || "None is missing"}. {flags ? `${count(flags, "flag")} to review.` : "Nothing is flagged."}
    </Answer>
  );
}

function WhatNext({ incident: { state, decision, impact, verification, benchmarkId } }: { incident: Incident }) {
  if (benchmarkId) {
    return (
      <Answer question="What next" figure="Nothing to approve">
        The benchmark scores this run.
      </Answer>
    );
  }
  if (decision) {
    return (
      <Answer question="Decision" figure={`${decision.approved ? "Approved" : "Rejected"} by ${decision.caller}`}>
        {dateTime(decision.time)}
        <Prose text={decision.comment} />
      </Answer>
    );
  }
  if (state !== State.AWAITING_APPROVAL) {
    return (
      <Answer question="What next" figure="Nothing to approve">
        An approver can retry, with guidance or another reproducer.
      </Answer>
    );
  }
  const open = openQuestions(verification).length;
  return (
    <Answer question="Approving will" figure={open ? `Accept ${count(open, "question")}` : "Release the package"}>
      {open > 0 && "and release the package "}
      {impact?.transactions
        ? `and list ${count(impact.transactions, "transfer")} to reverse. It moves no money and deploys nothing.`
        : "of patch and signed evidence. It merges and deploys nothing."}
    </Answer>
  );
}
