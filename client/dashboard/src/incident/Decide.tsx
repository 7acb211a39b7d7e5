import { type Incident, IncidentState as State } from "@patchlane/client/incident";
import { Check, TriangleAlert } from "lucide-react";
import { api } from "../api/client";
import { rememberIncident } from "../api/resources";
import { useCaller } from "../api/session";
import { count, field, moneys } from "../lib/format";
import { openQuestions, untested } from "../lib/review";
import { VerdictLabel } from "../ui/Badges";
import { Digest, Facts } from "../ui/Card";
import { Dialog } from "../ui/Dialog";
import { CommentField } from "../ui/Form";
import { Notice } from "../ui/States";
import { RejectedBefore } from "./Alerts";
import { AcceptFields, readAccepted } from "./Questions";

/** A decision that is being made. Its digests are those of the incident as it was then shown. */
export interface Deciding {
  approve: boolean;
  shown: Incident;
}

export function DecisionButtons({ incident, begin }: { incident: Incident; begin: (deciding: Deciding) => void }) {
  const { canDecide, name } = useCaller();
  if (incident.state !== State.AWAITING_APPROVAL || incident.benchmarkId) return null;
  const isAuthor = incident.patch?.authors.includes(name);
  return (
    <div className="actions">
      {!canDecide && <span className="muted">Waiting for an approver</span>}
      {canDecide && isAuthor && (
        <span className="muted">You supplied this patch, so someone else must approve it.</span>
      )}
      {canDecide && <button onClick={() => begin({ approve: false, shown: incident })}>Reject</button>}
      {canDecide && !isAuthor && (
        <button className="primary" onClick={() => begin({ approve: true, shown: incident })}>
          <Check /> Approve
        </button>
      )}
    </div>
  );
}

/** Says what has happened to the run that was shown, if it no longer awaits a decision. */
function overtaken(shown: Incident, now: Incident) {
  if (now.run === shown.run && now.state === State.AWAITING_APPROVAL) return;
  const { decision, outcome } = now.runs[shown.run - 1] ?? now;
  if (!decision) return `This patch no longer awaits a decision. ${outcome?.reason ?? ""}`;
  return `${decision.caller} ${decision.approved ? "approved" : "rejected"} this patch while you had it open.`;
}

export function DecisionDialog({ approve, shown, now, close }: Deciding & { now: Incident; close: () => void }) {
  const { id, patch, impact, verification } = shown;
  const questions = approve ? openQuestions(verification) : [];
  const send = (form: FormData) => {
    const decision = {
      incidentId: id,
      patchSha256: patch?.sha256,
      treeSha256: verification?.hashes?.after,
      reversalsSha256: impact?.reversalsSha256,
      comment: field(form, "comment"),
    };
    const accept = readAccepted(form, questions);
    const sent = approve ? api.approve({ ...decision, accept, deferLaterTransactions: true }) : api.reject(decision);
    return sent.then(rememberIncident);
  };
  const verb = approve ? "Approve" : "Reject";
  const arrived = (now.impact?.transactions ?? 0) - (impact?.transactions ?? 0);
  return (
    <Dialog
      draft={`${verb} ${id}`}
      overtaken={overtaken(shown, now)}
      title={`${verb} this patch?`}
      confirm={`${verb} patch`}
      danger={!approve}
      send={send}
      close={close}
    >
      <Facts
        rows={{
          Verdict: <VerdictLabel of={verification} />,
          "Not tested": untested(verification?.suite),
          Patch: patch && (
            <>
              {count(patch.files.length, "file")} <Digest value={patch.sha256} />
            </>
          ),
          "To reverse": impact?.transactions && (
            <>
              {count(impact.transactions, "transfer")}, {moneys(impact.totals)}{" "}
              <Digest value={impact.reversalsSha256} />
            </>
          ),
        }}
      />
      {arrived > 0 && (
        <Notice tone="warn" Icon={TriangleAlert}>
          {count(arrived, "more transfer")} arrived while this was open. This decision covers only those counted above.
        </Notice>
      )}
      <RejectedBefore incident={shown} />
      <AcceptFields questions={questions} />
      <p className="muted">
        {approve
          ? "This records your name against these digests and cannot be undone. It releases the package, and sends any webhook, branch or pull request that the target is set up for."
          : "This records your name against these digests. The incident can be retried, with guidance for the engineer."}
      </p>
      <CommentField />
    </Dialog>
  );
}
