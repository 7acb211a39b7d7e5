import type { Patch, Report } from "@patchlane/client/engineering";
import type { Flag } from "@patchlane/client/verification";
import { count, number, place, visible } from "../lib/format";
import { Card, Digest, Prose } from "../ui/Card";
import { Diff } from "./Diff";

export const LineCounts = ({ patch }: { patch: Patch }) => (
  <span>
    <span className="toned good">+{number(patch.addedLines)}</span>{" "}
    <span className="toned bad">−{number(patch.removedLines)}</span> lines
  </span>
);

/** A longer list starts closed, so that it does not bury the diff. */
const mostListed = 20;

function Contents({ files, flags }: { files: string[]; flags: Flag[] }) {
  if (files.length < 2 && flags.length === 0) return null;
  return (
    <details className="contents" open={files.length + flags.length <= mostListed}>
      <summary>
        {count(files.length, "file")} and {count(flags.length, "flag")}
      </summary>
      <ul aria-label="Files and flags">
        {files.map((path) => (
          <li key={path}>
            <code>{visible(path)}</code>
          </li>
        ))}
        {flags.map((flag, i) => (
          <li key={i}>
            <b className="toned warn">{flag.kind.replaceAll("-", " ")}</b> <code>{visible(place(flag))}</code>
          </li>
        ))}
      </ul>
    </details>
  );
}

export function PatchCard({
  patch,
  report,
  flags,
  review,
}: {
  patch: Patch;
  report?: Report;
  flags?: Flag[];
  review: string;
}) {
  const claims = [
    report?.risk && `${report.risk} risk`,
    report?.confidence && `${Math.round(report.confidence * 100)}% confident`,
    report?.revertedCommit && `reverts part of ${report.revertedCommit.slice(0, 12)}`,
  ].filter(Boolean);
  return (
    <Card
      title="Patch"
      className="patch"
      aside={
        <>
          {count(patch.files.length, "file")} <LineCounts patch={patch} /> <Digest value={patch.sha256} />
        </>
      }
    >
      {(report?.rootCause || report?.summary) && (
        <div className="body claim">
          <h3>
            {report.rootCause ? "Root cause" : "Summary"}{" "}
            <small>{["the engineer’s own account, not checked", ...claims].join(" · ")}</small>
          </h3>
          <Prose text={report.rootCause} />
          <Prose text={report.summary} />
        </div>
      )}
      {patch.dependency && (
        <>
          <div className="body">
            <h3>
              As written <small>with the source of {`${patch.dependency.name} ${patch.dependency.version}`} open</small>
            </h3>
          </div>
          <Diff diff={patch.dependency.sourceDiff} flags={flags} />
          <div className="body">
            <h3>As delivered</h3>
          </div>
        </>
      )}
      <Contents files={patch.files} flags={flags ?? []} />
      <Diff diff={patch.diff} flags={patch.dependency ? undefined : flags} />
      {review && (
        <div className="body claim">
          <h3>
            Advisory review <small>a model’s opinion, not part of the verdict</small>
          </h3>
          <Prose text={review} />
        </div>
      )}
    </Card>
  );
}
