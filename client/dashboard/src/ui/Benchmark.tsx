import { type Benchmark, type BenchmarkRow, BenchmarkState } from "@patchlane/client/benchmark";
import { IncidentState } from "@patchlane/client/incident";
import { Check, LoaderCircle, Pause } from "lucide-react";
import { Badge } from "./Badges";

export const engineersOf = (benchmark: Benchmark) => benchmark.engineers.join(", ") || "the default engineers";

/** A run that a person cancelled says nothing of the engineer. */
export const counts = (row: BenchmarkRow) => row.state !== IncidentState.CANCELLED;

export const tallyOf = ({ passed, finished, total, cancelled }: Benchmark) => ({
  passed,
  finished: finished - cancelled,
  total: total - cancelled,
});

export const Progress = ({ benchmark }: { benchmark: Benchmark }) =>
  benchmark.endTime ? (
    <Badge tone="plain" Icon={Check}>
      {benchmark.state === BenchmarkState.STOPPED || benchmark.finished < benchmark.total
        ? `Stopped at ${benchmark.finished} of ${benchmark.total}`
        : "Finished"}
    </Badge>
  ) : benchmark.state === BenchmarkState.INTERRUPTED ? (
    <Badge tone="warn" Icon={Pause}>
      Interrupted at {benchmark.finished} of {benchmark.total}
    </Badge>
  ) : (
    <Badge tone="busy" Icon={LoaderCircle}>
      {benchmark.finished} of {benchmark.total} run
    </Badge>
  );

/** Passed and failed runs as shares of a whole; what is left has yet to run. */
export function Bar({ passed, finished, total }: { passed: number; finished: number; total: number }) {
  return (
    <span className="bar" role="img" aria-label={`${passed} passed and ${finished - passed} did not, of ${total}`}>
      <span className="good" style={{ width: `${(100 * passed) / total}%` }} />
      <span className="bad" style={{ width: `${(100 * (finished - passed)) / total}%` }} />
    </span>
  );
}
