import { toJsonString } from "@bufbuild/protobuf";
import type { Incident } from "@patchlane/client/incident";
import { type Reproducer, ReproducerSchema } from "@patchlane/client/reproducer";
import { commandLine, count, place, visible } from "../lib/format";
import { testName } from "../lib/review";
import { Card, Digest, Disclosure, Facts, Output, Prose } from "../ui/Card";

export function FindingCard({ incident }: { incident: Incident }) {
  const { finding, base, reproduction } = incident;
  if (!finding) return null;
  const leads = [...finding.leads, ...incident.leads];
  const reproducer = reproduction?.reproducer ?? finding.reproducer;
  const name = reproduction?.tests.map(testName).join(", ") || (reproducer && nameOf(reproducer));
  return (
    <Card title="Finding" className="finding" aside={finding.source && `from ${visible(finding.source)}`}>
      <div className="body stack">
        <Prose text={finding.description} />
        <Facts
          rows={{
            Reproducer: name && <code>{visible(name)}</code>,
            "Written by": reproduction?.author !== incident.reporter && reproduction?.author,
            Scenario: incident.scenario?.bugs.map((bug) => `${bug.caseId}/${bug.variantId || "default"}`).join(", "),
            Commit: base?.commit && (
              <>
                <Digest value={base.commit} /> {base.dirty && "with uncommitted changes"}
              </>
            ),
            Incident: <code className="whole">{incident.id}</code>,
          }}
        />
      </div>
      {finding.evidence.map((exhibit, i) => (
        <Disclosure key={i} summary={visible(exhibit.name) || "Evidence"}>
          <Output text={exhibit.text} />
        </Disclosure>
      ))}
      {reproduction?.failure && (
        <Disclosure summary="The failure, as reproduced">
          <Output text={reproduction.failure} />
        </Disclosure>
      )}
      {reproducer && reproducer.kind.case !== "tests" && (
        <Disclosure summary="The reproducer">
          <Output text={toJsonString(ReproducerSchema, { ...reproducer, files: [] }, { prettySpaces: 2 })} />
        </Disclosure>
      )}
      {reproducer?.files.map((file) => (
        <Disclosure
          key={file.path}
          summary={`${file.deleted ? "Removed" : "Added"} by the reproducer: ${visible(file.path)}`}
        >
          <Output
            text={
              new TextDecoder().decode(file.content.subarray(0, shownBytes)) +
              (file.content.length > shownBytes ? "\n[the rest is in the evidence]" : "")
            }
          />
        </Disclosure>
      ))}
      {leads.length > 0 && (
        <Disclosure summary={count(leads.length, "lead")}>
          <Output
            text={leads.map((lead) => [place(lead), lead.commit, lead.note].filter(Boolean).join("  ")).join("\n")}
          />
        </Disclosure>
      )}
    </Card>
  );
}

const shownBytes = 64 << 10;

function nameOf({ kind }: Reproducer): string {
  switch (kind.case) {
    case "tests":
      return kind.value.names.join(", ");
    case "command":
      return commandLine(kind.value.run);
    case "http":
      return `${kind.value.request?.method || "GET"} ${kind.value.request?.path}`;
    default:
      return "the changed tests";
  }
}
