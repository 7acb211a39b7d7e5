import { type Incident, IncidentState as State } from "@patchlane/client/incident";
import { Verdict } from "@patchlane/client/verification";
import { Ban, Check, GitBranch, RotateCw } from "lucide-react";
import { useState } from "react";
import { useLocation } from "wouter";
import { api } from "../api/client";
import { rememberIncident } from "../api/resources";
import { useCaller } from "../api/session";
import { count, dollars, field } from "../lib/format";
import { endedUnresolved, hasEnded } from "../lib/states";
import { VerdictLabel } from "../ui/Badges";
import { Digest, Facts } from "../ui/Card";
import { Dialog, EngineerField, Field } from "../ui/Form";
import { ReproducerFields, readReproducer } from "../ui/ReproducerFields";

const CommentField = () => (
  <Field name="Comment (optional)">
    <textarea name="comment" rows={2} maxLength={4000} />
  </Field>
);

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
  const send = (form: FormData) => {
    const decision = {
      incidentId: id,
      patchSha256: patch?.sha256,
      reversalsSha256: impact?.reversalsSha256,
      comment: field(form, "comment"),
    };
    const sent = approve ? api.approve({ ...decision, deferLaterTransactions: true }) : api.reject(decision);
    return sent.then(rememberIncident);
  };
  const verb = approve ? "Approve" : "Reject";
  return (
    <Dialog title={`${verb} this patch?`} confirm={`${verb} patch`} danger={!approve} send={send} close={close}>
      <Facts
        rows={{
          Verdict: <VerdictLabel of={verification} />,
          Patch: patch && (
            <>
              {count(patch.files.length, "file")} <Digest value={patch.sha256} />
            </>
          ),
          "To reverse": impact?.transactions && (
            <>
              {count(impact.transactions, "transfer")}, {dollars(impact.amountCents)}{" "}
              <Digest value={impact.reversalsSha256} />
            </>
          ),
        }}
      />
      <p className="muted">
        {approve
          ? "This records your name against these digests and cannot be undone. It releases the package, and sends any webhook, branch or pull request that the target is set up for."
          : "This records your name against these digests. The incident can be retried, with guidance for the engineer."}
      </p>
      <CommentField />
    </Dialog>
  );
}

/** Cancel and retry. */
export function Steer({ incident }: { incident: Incident }) {
  const [open, setOpen] = useState<"cancel" | "retry" | "rebase">();
  const [, navigate] = useLocation();
  if (!useCaller().canDecide) return null;
  const incidentId = incident.id;
  const close = () => setOpen(undefined);
  const cancel = (form: FormData) =>
    api.cancelIncident({ incidentId, comment: field(form, "comment") }).then(rememberIncident);
  const retry = async (form: FormData) =>
    rememberIncident(
      await api.retryIncident({
        incidentId,
        guidance: field(form, "guidance"),
        reproducer: readReproducer(form),
        engineers: [field(form, "engineer")].filter(Boolean),
      }),
    );
  const rebase = async () =>
    navigate(`/incidents/${(await api.retryIncident({ incidentId, rebase: true })).incident?.id}`);
  const needsReproducer = incident.state === State.AWAITING_REPRODUCER;
  return (
    <>
      {(needsReproducer || endedUnresolved.includes(incident.state)) && (
        <button onClick={() => setOpen("retry")}>
          <RotateCw /> {needsReproducer ? "Add a reproducer" : "Retry"}
        </button>
      )}
      {!incident.scenario && incident.verification?.verdict === Verdict.VERIFIED && (
        <button onClick={() => setOpen("rebase")}>
          <GitBranch /> Verify on latest
        </button>
      )}
      {!hasEnded(incident.state) && (
        <button onClick={() => setOpen("cancel")}>
          <Ban /> Cancel
        </button>
      )}
      {open === "cancel" && (
        <Dialog title="Cancel this incident?" confirm="Cancel incident" danger send={cancel} close={close}>
          <p className="muted">
            Work stops and its sandboxes are destroyed. The attempts so far are kept, and it can be retried.
          </p>
          <CommentField />
        </Dialog>
      )}
      {open === "rebase" && (
        <Dialog title="Verify on the latest source?" confirm="Verify again" send={rebase} close={close}>
          <p className="muted">
            This raises a new incident that judges the same patch on the target as it is now. This incident keeps its
            decision and its reversal list.
          </p>
        </Dialog>
      )}
      {open === "retry" && (
        <Dialog title="Run this incident again" confirm="Run again" send={retry} close={close}>
          <Field name="Guidance for the engineer (optional)">
            <textarea name="guidance" rows={3} maxLength={16000} />
          </Field>
          <ReproducerFields
            none={needsReproducer ? "Ask an engineer to write one" : "Keep the same"}
            initial={needsReproducer ? "tests" : "none"}
          />
          <EngineerField />
        </Dialog>
      )}
    </>
  );
}
