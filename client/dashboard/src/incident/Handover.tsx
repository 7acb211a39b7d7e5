import { DeliveryState } from "@patchlane/client/delivery";
import { type Incident, IncidentState } from "@patchlane/client/incident";
import { EvidencePart } from "@patchlane/client/service";
import { useMutation } from "@tanstack/react-query";
import { Download } from "lucide-react";
import { api } from "../api/client";
import { rememberIncident } from "../api/resources";
import { useCaller } from "../api/session";
import { count, label } from "../lib/format";
import { isReady } from "../lib/review";
import { hasEnded } from "../lib/states";
import { Badge, type Tone } from "../ui/Badges";
import { Card, Prose } from "../ui/Card";
import { Problem } from "../ui/States";

interface File {
  filename: string;
  content: Uint8Array | string;
}

function save({ filename, content }: File) {
  const url = URL.createObjectURL(new Blob([content as BlobPart], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href: url, download: filename }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

export function Downloads({ incident }: { incident: Incident }) {
  const download = useMutation({ mutationFn: async (get: () => Promise<File> | File) => save(await get()) });
  const part = (part: EvidencePart) => () => api.getEvidence({ incidentId: incident.id, part });
  const { isVisitor } = useCaller();
  const { patch } = incident;
  const offers = [
    !isVisitor &&
      incident.state === IncidentState.RESOLVED && {
        name: "Package",
        about: "For git am, with the evidence and reversals",
        get: part(EvidencePart.PACKAGE),
      },
    !isVisitor &&
      (incident.state === IncidentState.AWAITING_APPROVAL || hasEnded(incident.state)) && {
        name: "Evidence bundle",
        about: "Signed; anyone can check and re-run it",
        get: part(EvidencePart.BUNDLE),
      },
    patch &&
      isReady(incident.verification) && {
        name: "Diff",
        about: incident.base?.prefix ? `For git apply --directory=${incident.base.prefix}` : "As git apply takes it",
        get: () => ({ filename: `${incident.id}.diff`, content: patch.diff }),
      },
    !isVisitor &&
      Boolean(incident.impact?.transactions) && {
        name: "Reversal list",
        about: "CSV, safe to open in a spreadsheet",
        get: part(EvidencePart.REVERSALS),
      },
  ].filter((offer) => typeof offer === "object");
  if (offers.length === 0) return null;
  return (
    <Card title="Downloads" className="downloads" aside={download.isPending && "preparing…"}>
      {offers.map(({ name, about, get }) => (
        <button key={name} aria-busy={download.isPending} onClick={() => download.isPending || download.mutate(get)}>
          <Download />
          <b>{name}</b>
          <small>{about}</small>
        </button>
      ))}
      <Problem error={download.error} />
    </Card>
  );
}

const deliveryTones: Partial<Record<DeliveryState, Tone>> = {
  [DeliveryState.DELIVERED]: "good",
  [DeliveryState.FAILED]: "bad",
};

export function Deliveries({ incident }: { incident: Incident }) {
  const { canDecide } = useCaller();
  const resend = useMutation({
    mutationFn: () => api.retryDeliveries({ incidentId: incident.id }),
    onSuccess: rememberIncident,
  });
  if (incident.deliveries.length === 0) return null;
  const failed = incident.deliveries.some((delivery) => delivery.state === DeliveryState.FAILED);
  return (
    <Card
      title="Deliveries"
      className={failed ? "attention" : ""}
      aside={
        failed &&
        canDecide && (
          <button disabled={resend.isPending} onClick={() => resend.mutate()}>
            Send again
          </button>
        )
      }
    >
      <div className="body stack">
        {incident.deliveries.map((delivery) => (
          <div key={delivery.id}>
            <h3>
              {label(delivery.kind.replace("-", " "))}{" "}
              <Badge tone={deliveryTones[delivery.state] ?? "busy"}>{label(DeliveryState[delivery.state])}</Badge>
              <small>{count(delivery.attempts, "attempt")}</small>
            </h3>
            <code>{delivery.destination}</code>
            <Prose text={delivery.detail} />
          </div>
        ))}
        <Problem error={resend.error} />
      </div>
    </Card>
  );
}
