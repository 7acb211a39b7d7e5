import { type Incident, IncidentState as State } from "@patchlane/client/incident";
import { Ban, GitBranch, RotateCw } from "lucide-react";
import { useState } from "react";
import { api } from "../api/client";
import { FieldError } from "../api/errors";
import { rememberIncident, useShowIncident, useTargets } from "../api/resources";
import { useCaller } from "../api/session";
import { field } from "../lib/format";
import { isReady } from "../lib/review";
import { endedUnresolved, hasEnded } from "../lib/states";
import { Dialog } from "../ui/Dialog";
import { EngineerField, readRetryEngineers } from "../ui/EngineerField";
import { CommentField, Field } from "../ui/Form";
import { ReproducerFields, readReproducer } from "../ui/ReproducerFields";

const canRetry = ({ state, benchmarkId }: Incident) =>
  !benchmarkId && (state === State.AWAITING_REPRODUCER || endedUnresolved.includes(state));

/** Cancel and retry. */
export function Steer({ incident }: { incident: Incident }) {
  const [open, setOpen] = useState<"cancel" | "retry" | "rebase">();
  const showIncident = useShowIncident();
  const targets = useTargets().data?.targets ?? [];
  if (!useCaller().canDecide) return null;
  const incidentId = incident.id;
  const close = () => setOpen(undefined);
  const cancel = (form: FormData) =>
    api.cancelIncident({ incidentId, comment: field(form, "comment") }).then(rememberIncident);
  const rebase = () => api.retryIncident({ incidentId, rebase: true }).then(showIncident);
  const hasLatest = !incident.scenario && targets.some(({ name }) => name === incident.finding?.target);
  return (
    <>
      {canRetry(incident) && (
        <button onClick={() => setOpen("retry")}>
          <RotateCw /> {incident.state === State.AWAITING_REPRODUCER ? "Add a reproducer" : "Retry"}
        </button>
      )}
      {hasLatest && !incident.benchmarkId && isReady(incident.verification) && (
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
        <Dialog
          title="Cancel this incident?"
          confirm="Cancel incident"
          danger
          draft={`cancel ${incidentId}`}
          overtaken={hasEnded(incident.state) ? "This incident has ended meanwhile." : undefined}
          send={cancel}
          close={close}
        >
          <p className="muted">
            Work stops and its sandboxes are destroyed. The attempts so far are kept
            {!incident.benchmarkId && ", and it can be retried"}.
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
      {open === "retry" && <RetryDialog incident={incident} hasLatest={hasLatest} close={close} />}
    </>
  );
}

function RetryDialog({ incident, hasLatest, close }: { incident: Incident; hasLatest: boolean; close: () => void }) {
  const [shown] = useState(incident);
  const needsReproducer = shown.state === State.AWAITING_REPRODUCER;
  async function retry(form: FormData) {
    const request = {
      incidentId: incident.id,
      guidance: field(form, "guidance"),
      reproducer: readReproducer(form),
      latestSource: form.has("latest"),
      ...readRetryEngineers(form),
    };
    if (needsReproducer && !request.reproducer && request.engineers.length === 0) {
      throw new FieldError("engineer", "Name the engineer that is to write the reproducer.");
    }
    rememberIncident(await api.retryIncident(request));
  }
  const retriedBy = incident.runs[shown.run]?.startedBy;
  return (
    <Dialog
      title="Run this incident again"
      confirm="Run again"
      draft={`retry ${incident.id}`}
      overtaken={retriedBy && `${retriedBy} has retried this incident meanwhile.`}
      send={retry}
      close={close}
    >
      <Field name="Guidance for the engineer (optional)">
        <textarea name="guidance" rows={3} maxLength={16000} />
      </Field>
      <ReproducerFields
        none={needsReproducer ? "Ask an engineer to write one" : "Keep the same"}
        initial={needsReproducer ? "tests" : "none"}
      />
      <EngineerField last={shown.engineers} />
      {hasLatest &&
        (needsReproducer ? (
          <p className="muted">
            <input type="hidden" name="latest" />
            It runs on the latest source, so a test that you have committed since is found.
          </p>
        ) : (
          <label className="check">
            <input type="checkbox" name="latest" /> Take the latest source
          </label>
        ))}
    </Dialog>
  );
}
