import { type Incident, IncidentState as State } from "@patchlane/client/incident";
import { Check } from "lucide-react";
import { useState } from "react";
import { api } from "../api/client";
import { rememberIncident } from "../api/resources";
import { useCaller } from "../api/session";
import { count, field, moneys } from "../lib/format";
import { openQuestions, untested } from "../lib/review";
import { VerdictLabel } from "../ui/Badges";
import { Digest, Facts } from "../ui/Card";
import { CommentField, Dialog } from "../ui/Form";
import { AcceptFields, readAccepted } from "./Questions";

export function Decide({ incident }: { incident: Incident }) {
  const { canDecide, name } = useCaller();
  // The dialog keeps the incident as it was when opened: its digests are the ones that were shown.
  const [open, setOpen] = useState<{ approve: boolean; shown: Incident }>();
  const dialog = open && <DecisionDialog {...open} close={() => setOpen(undefined)} />;
  const awaiting = incident.state === State.AWAITING_APPROVAL;
  const isAuthor = incident.patch?.authors.includes(name);
  return (
    <>
      {awaiting && (
        <div className="actions">
          {!canDecide && <span className="muted">Waiting for an approver</span>}
          {canDecide && isAuthor && (
            <span className="muted">You supplied this patch, so someone else must approve it.</span>
          )}
          {canDecide && <button onClick={() => setOpen({ approve: false, shown: incident })}>Reject</button>}
          {canDecide && !isAuthor && (
            <button className="primary" onClick={() => setOpen({ approve: true, shown: incident })}>
              <Check /> Approve
            </button>
          )}
        </div>
      )}
      {dialog}
    </>
  );
}

function DecisionDialog({ approve, shown, close }: { approve: boolean; shown: Incident; close: () => void }) {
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
  return (
    <Dialog title={`${verb} this patch?`} confirm={`${verb} patch`} danger={!approve} send={send} close={close}>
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
