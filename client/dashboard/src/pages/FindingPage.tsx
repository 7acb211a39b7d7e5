import { Severity } from "@patchlane/client/finding";
import { FolderGit2, Lock } from "lucide-react";
import { Link } from "wouter";
import { useTargets, useTrigger } from "../api/resources";
import { useCaller } from "../api/session";
import { field, label } from "../lib/format";
import { severities } from "../ui/Badges";
import { Card, PageHeading } from "../ui/Card";
import { EngineerField, Field, onSubmit, readEngineers } from "../ui/Form";
import { ReproducerFields, readReproducer } from "../ui/ReproducerFields";
import { Empty, Loaded, Problem } from "../ui/States";

export function FindingPage() {
  const caller = useCaller();
  const targets = useTargets();
  return (
    <>
      <PageHeading title="Raise a finding" lead="Report a known bug in one of this server’s targets." />
      {!caller.canRaise ? (
        <Empty Icon={Lock} title="Raising a finding takes a reporter’s or an admin’s token" />
      ) : !caller.canView ? (
        <FindingForm targets={caller.targets} />
      ) : (
        <Loaded query={targets}>
          {(all) => (all.length > 0 ? <FindingForm targets={all.map(({ name }) => name)} /> : <NoTargets />)}
        </Loaded>
      )}
    </>
  );
}

const NoTargets = () => (
  <div className="card">
    <Empty Icon={FolderGit2} title="This server has no targets">
      <p>
        Name a repository under <code>targets</code> in the server’s configuration file.
      </p>
      <Link className="button" href="/scenario">
        Try the demo bank meanwhile
      </Link>
    </Empty>
  </div>
);

async function readFinding(form: FormData) {
  const evidence = field(form, "evidence");
  const patch = form.get("patch");
  return {
    target: field(form, "target"),
    title: field(form, "title"),
    severity: Number(field(form, "severity")),
    description: field(form, "description"),
    evidence: evidence ? [{ name: "Evidence", text: evidence }] : [],
    reproducer: readReproducer(form),
    candidatePatch: patch instanceof File ? new Uint8Array(await patch.arrayBuffer()) : undefined,
  };
}

/** With no targets to offer, as for a reporter who may not list them, the name is typed. */
function FindingForm({ targets }: { targets: string[] }) {
  const trigger = useTrigger();
  const raise = (form: FormData) =>
    trigger.mutate(async () => ({
      subject: { case: "finding", value: await readFinding(form) },
      engineers: readEngineers(form),
    }));
  return (
    <form className="columns" onSubmit={onSubmit(raise)}>
      <Card title="The bug">
        <div className="body stack">
          <div className="pair">
            <Field name="Target">
              {targets.length === 0 ? (
                <input name="target" required maxLength={64} />
              ) : (
                <select name="target">
                  {targets.map((name) => (
                    <option key={name}>{name}</option>
                  ))}
                </select>
              )}
            </Field>
            <Field name="Severity">
              <select name="severity" defaultValue={Severity.MEDIUM}>
                {severities.map((level) => (
                  <option key={level} value={level}>
                    {label(Severity[level])}
                  </option>
                ))}
              </select>
            </Field>
          </div>
          <Field name="Title">
            <input name="title" required maxLength={300} placeholder="A refund can exceed the order’s total" />
          </Field>
          <Field name="Description" hint="What happens, and what should happen instead.">
            <textarea name="description" rows={4} />
          </Field>
          <Field
            name="Evidence (optional)"
            hint="Logs, alerts or a stack trace. Engineers see this, so leave customers’ data out."
          >
            <textarea name="evidence" className="mono" rows={5} spellCheck={false} />
          </Field>
        </div>
      </Card>
      <Card title="The proof">
        <div className="body stack">
          <ReproducerFields none="Ask an engineer to write one" initial="tests" />
          <EngineerField />
          <Field
            name="Your own patch (optional)"
            hint="A unified diff to judge in place of an engineer’s. Someone else must approve it."
          >
            <input name="patch" type="file" />
          </Field>
          <Problem error={trigger.error} />
          <button className="primary" disabled={trigger.isPending}>
            Raise the finding
          </button>
        </div>
      </Card>
    </form>
  );
}
