import { type Incident, IncidentState as State } from "@patchlane/client/incident";
import { Ban, GitBranch, RotateCw } from "lucide-react";
import { useState } from "react";
import { useLocation } from "wouter";
import { api } from "../api/client";
import { rememberIncident } from "../api/resources";
import { useCaller } from "../api/session";
import { field } from "../lib/format";
import { isReady } from "../lib/review";
import { endedUnresolved, hasEnded } from "../lib/states";
import { CommentField, Dialog, EngineerField, Field, readEngineers } from "../ui/Form";
import { ReproducerFields, readReproducer } from "../ui/ReproducerFields";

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
        engineers: readEngineers(form),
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
      {!incident.scenario && isReady(incident.verification) && (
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
