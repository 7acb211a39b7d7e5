import { Severity } from "@patchlane/client/finding";
import { FolderGit2, Lock } from "lucide-react";
import { Link } from "wouter";
import { api } from "../api/client";
import { FieldError } from "../api/errors";
import { useShowIncident, useTargets } from "../api/resources";
import { useCaller } from "../api/session";
import { field, label } from "../lib/format";
import { Attachments, readAttachments } from "../ui/Attachments";
import { severities } from "../ui/Badges";
import { Card, PageHeading } from "../ui/Card";
import { EngineerField, readEngineers } from "../ui/EngineerField";
import { Field, Form, Submit } from "../ui/Form";
import { ReproducerFields, readReproducer } from "../ui/ReproducerFields";
import { Empty, Loaded } from "../ui/States";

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
          {({ targets: all }) =>
            all.length > 0 ? <FindingForm targets={all.map(({ name }) => name)} /> : <NoTargets />
          }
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

function raise(form: FormData, requestId: string) {
  const evidence = field(form, "evidence");
  const finding = {
    target: field(form, "target"),
    title: field(form, "title"),
    severity: Number(field(form, "severity")),
    description: field(form, "description"),
    evidence: evidence ? [{ name: "Evidence", text: evidence }] : [],
    reproducer: readReproducer(form),
    candidatePatch: readAttachments(form, "patch")[0]?.content,
  };
  if (!finding.title) throw new FieldError("title", "Say what the bug is, in one line.");
  if (!finding.description && !evidence && !finding.reproducer) {
    throw new FieldError(
      "description",
      "A title alone is too little. Describe the bug, or give evidence or a reproducer.",
    );
  }
  return api.triggerIncident({
    requestId,
    subject: { case: "finding", value: finding },
    engineers: readEngineers(form),
  });
}

/** With no targets to offer, as for a reporter who may not list them, the name is typed. */
function FindingForm({ targets }: { targets: string[] }) {
  const showIncident = useShowIncident();
  return (
    <Form className="columns" draft="finding" send={raise} sent={showIncident}>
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
          <ReproducerFields none="None yet" initial="tests" />
          <EngineerField />
          <Attachments
            name="patch"
            label="Your own patch (optional)"
            hint="A unified diff to judge. An engineer that you name tries if it fails. Someone else must approve it."
          />
          <Submit>Raise the finding</Submit>
        </div>
      </Card>
    </Form>
  );
}
