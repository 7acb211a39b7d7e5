import type { Run } from "@patchlane/client/incident";
import { dateTime } from "../lib/format";
import { StateBadge } from "../ui/Badges";
import { Card, Digest, Facts, Prose } from "../ui/Card";

/** A first run has nothing to say that the rest of the page does not. */
export function Runs({ runs }: { runs: Run[] }) {
  if (runs.length < 2) return null;
  return (
    <Card title="Runs">
      <ol className="body stack">
        {runs.map(({ number, state, startedBy, startTime, guidance, engineers, base, outcome, decision }) => (
          <li key={number} className="field">
            <h3>
              Run {number} <StateBadge state={state} />
            </h3>
            <Facts
              rows={{
                Started: [startedBy, dateTime(startTime)].filter(Boolean).join(", "),
                Guidance: guidance && <Prose text={guidance} />,
                Engineers: engineers.join(", "),
                Source: base && <Digest value={base.commit || base.treeSha256} />,
                Outcome: outcome && <Prose text={outcome.reason} />,
                Decision: decision && (
                  <Prose
                    text={`${decision.approved ? "Approved" : "Rejected"} by ${decision.caller}. ${decision.comment}`}
                  />
                ),
              }}
            />
          </li>
        ))}
      </ol>
    </Card>
  );
}
