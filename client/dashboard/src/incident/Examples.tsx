import { type Example, ExampleKind, type ExampleSearch } from "@patchlane/client/example";
import { type Incident, IncidentState } from "@patchlane/client/incident";
import { useState } from "react";
import { api } from "../api/client";
import { rememberIncident } from "../api/resources";
import { useCaller } from "../api/session";
import { count, field, label, visible } from "../lib/format";
import { endedUnresolved } from "../lib/states";
import { Badge, type Tone } from "../ui/Badges";
import { Card } from "../ui/Card";
import { Dialog } from "../ui/Dialog";
import { EngineerField, readRetryEngineers } from "../ui/EngineerField";
import { Field } from "../ui/Form";

const tones: Partial<Record<ExampleKind, Tone>> = { [ExampleKind.CHANGED]: "warn", [ExampleKind.AS_BEFORE]: "plain" };

const callOf = ({ given, call }: Example) => visible(given ? `${given}; ${call}` : call);

function originOf({ fromReproducer, test, variation }: Example) {
  const origin = fromReproducer ? "the reproducer" : `from ${test}`;
  return visible(variation ? `${origin}, with ${variation}` : origin);
}

function sentencesOf({ inputsTried, testsVaried, unreached, gaps }: ExampleSearch) {
  const places = unreached.map(({ path, first, last }) => `${path}:${first}${last > first ? `-${last}` : ""}`);
  return [
    inputsTried > 0 && `Tried ${count(inputsTried, "input")} from ${count(testsVaried, "test")}.`,
    places.length > 0 && `None reached ${places.join(", ")}.`,
    ...gaps.map(({ where, reason }) => `Could not look ${where ? `at ${where}` : "further"}: ${reason}.`),
  ].filter(Boolean);
}

/** What the patch does. In a replay, which is not interactive, nothing can be marked. */
export function Examples({ incident, interactive }: { incident: Incident; interactive: boolean }) {
  const [marked, setMarked] = useState<Example>();
  const { canDecide } = useCaller();
  const { examples = [], exampleSearch } = incident.verification ?? {};
  if (!exampleSearch) return null;
  const canRetry = incident.state === IncidentState.AWAITING_APPROVAL || endedUnresolved.includes(incident.state);
  return (
    <Card title="Examples" className="examples" aside="without the patch → with it">
      <ul>
        {examples.map((example) => (
          <li key={example.name}>
            <Badge tone={tones[example.kind] ?? "bad"}>{label(ExampleKind[example.kind])}</Badge>
            <div>
              <code className="call">{callOf(example)}</code>
              <code>
                {example.before !== example.after && <span className="muted">{visible(example.before)} → </span>}
                {visible(example.after)}
              </code>
              <small className="muted">{originOf(example)}</small>
            </div>
            {interactive && canDecide && canRetry && !incident.benchmarkId && (
              <button onClick={() => setMarked(example)}>Wrong</button>
            )}
          </li>
        ))}
      </ul>
      <p className="body muted">{visible(sentencesOf(exampleSearch).join(" "))}</p>
      {marked && <MarkWrong incident={incident} example={marked} close={() => setMarked(undefined)} />}
    </Card>
  );
}

function MarkWrong({ incident, example, close }: { incident: Incident; example: Example; close: () => void }) {
  const send = async (form: FormData) => {
    const wrongExamples = [{ name: example.name, mustBe: field(form, "mustBe") }];
    rememberIncident(await api.retryIncident({ incidentId: incident.id, wrongExamples, ...readRetryEngineers(form) }));
  };
  const hint =
    example.kind === ExampleKind.AS_BEFORE
      ? "Left empty, it must give anything else."
      : "Left empty, it must be as before, unless that is the bug.";
  return (
    <Dialog title="Mark this example as wrong?" confirm="Reject and try again" danger send={send} close={close}>
      <p>
        <code>{callOf(example)}</code> gives <code>{visible(example.after)}</code>.
      </p>
      <p className="muted">
        The patch is rejected and the engineer is told why.{" "}
        {example.testOfBefore || example.testOfAnyOther
          ? "The example joins the reproducer as a test, which the next patch must pass."
          : "It could not be written as a test, so check it again in the next patch."}
      </p>
      <Field name="It must give (optional)" hint={hint}>
        <input name="mustBe" maxLength={500} />
      </Field>
      <EngineerField last={incident.engineers} />
    </Dialog>
  );
}
