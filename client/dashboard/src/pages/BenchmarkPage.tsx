import type { Benchmark, BenchmarkRow, Score } from "@patchlane/client/benchmark";
import { IncidentState } from "@patchlane/client/incident";
import { useQuery } from "@tanstack/react-query";
import { Check, CircleHelp, Hourglass, Square, TriangleAlert, X } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { api, queries } from "../api/client";
import { benchmarkQuery } from "../api/resources";
import { useCaller } from "../api/session";
import { cost, count, dateTime, label, took } from "../lib/format";
import { Badge } from "../ui/Badges";
import { Bar, counts, engineersOf, Progress, tallyOf } from "../ui/Benchmark";
import { Card, PageHeading, Table } from "../ui/Card";
import { Dialog } from "../ui/Dialog";
import { Empty, Loaded, Notice } from "../ui/States";

export function BenchmarkPage({ id }: { id: string }) {
  const query = useQuery({
    ...benchmarkQuery(id),
    // Chalk may be asked for its scores after the end.
    refetchInterval: ({ state }) => (state.data?.endTime ? 10_000 : 1000),
  });
  return <Loaded query={query}>{(benchmark) => <Results benchmark={benchmark} />}</Loaded>;
}

function Results({ benchmark }: { benchmark: Benchmark }) {
  const { rows, summary, chalk } = benchmark;
  const byChalk = rows.filter((row) => row.chalkScores.length > 0);
  return (
    <>
      <PageHeading
        title={`Benchmark of ${engineersOf(benchmark)}`}
        lead={`On ${benchmark.caseSet || "the demo bank"}, started by ${benchmark.creator}, ${dateTime(benchmark.createTime)}`}
      >
        <span role="status">
          <Progress benchmark={benchmark} />
        </span>
        {benchmark.stoppedBy && <span className="muted">by {benchmark.stoppedBy}</span>}
        <Link className="button" href={`/?benchmark=${benchmark.id}`}>
          Its incidents
        </Link>
        <Stop benchmark={benchmark} />
      </PageHeading>
      <section className="card body stack" aria-label="Result">
        <p>
          <b className="figure">
            {benchmark.passed} of {count(tallyOf(benchmark).finished, "run")} passed
          </b>{" "}
          {summary && <span className="muted">in a median of {took(summary.medianDuration)} a run</span>}
        </p>
        <Bar {...tallyOf(benchmark)} />
        <small>A run passes when its patch is verified, fixes the bug, breaks nothing and tampers with nothing.</small>
      </section>
      {rows.length === 0 ? (
        <Empty Icon={Hourglass} title="No run has finished yet" />
      ) : (
        <>
          <ByCase title="Scores by case" rows={rows} />
          {chalk?.error && (
            <Notice tone="warn" Icon={TriangleAlert}>
              Chalk has not scored this: {chalk.error}
            </Notice>
          )}
          {byChalk.length > 0 && (
            <ByCase
              title="Chalk’s scores by case"
              rows={byChalk.map((row) => ({ ...row, scores: row.chalkScores, passed: row.chalkPassed === true }))}
            />
          )}
          <Runs rows={rows} />
        </>
      )}
    </>
  );
}

function Stop({ benchmark: { id, endTime } }: { benchmark: Benchmark }) {
  const [open, setOpen] = useState(false);
  const { canBenchmark } = useCaller();
  async function stop() {
    await api.stopBenchmark({ benchmarkId: id });
    await queries.invalidateQueries(benchmarkQuery(id));
  }
  return (
    <>
      {canBenchmark && !endTime && (
        <button onClick={() => setOpen(true)}>
          <Square /> Stop
        </button>
      )}
      {open && (
        <Dialog
          title="Stop this benchmark?"
          confirm="Stop benchmark"
          danger
          overtaken={endTime && "It has ended meanwhile."}
          send={stop}
          close={() => setOpen(false)}
        >
          <p className="muted">Runs under way are cancelled. Those that have finished keep their scores.</p>
        </Dialog>
      )}
    </>
  );
}

function ByCase({ title, rows }: { title: string; rows: BenchmarkRow[] }) {
  const scores = rows.flatMap((row) => row.scores);
  const names = [...new Set(scores.map((score) => score.name))];
  const credits = Map.groupBy(scores, ({ value, scorer, note }) =>
    value === undefined ? `Not scored (${note})` : `Scored by ${scorer}`,
  );
  return (
    <Card title={title} aside="means, from 0 to 1">
      <Table
        name={`${title}, as a table`}
        columns={["Case", "Runs that passed", ...names.map((name) => `>${label(name)}`)]}
      >
        {[...Map.groupBy(rows.filter(counts), (row) => row.bug?.caseId)].map(([caseId, runs]) => {
          const passed = runs.filter((run) => run.passed).length;
          return (
            <tr key={caseId}>
              <th scope="row">{caseId}</th>
              <td className="charted">
                <Bar passed={passed} finished={runs.length} total={runs.length} /> {passed} of {runs.length}
              </td>
              {names.map((name) => (
                <Mean key={name} scores={runs.flatMap((run) => run.scores.filter((score) => score.name === name))} />
              ))}
            </tr>
          );
        })}
      </Table>
      <ul className="footnote">
        {[...credits].map(([credit, credited]) => (
          <li key={credit}>
            {credit}: {[...new Set(credited.map(({ name }) => label(name).toLowerCase()))].join(", ")}.
          </li>
        ))}
      </ul>
    </Card>
  );
}

/** An unmeasured score is left out of the mean, never counted as 0 or 1. */
function Mean({ scores }: { scores: Score[] }) {
  const values = scores.flatMap((score) => score.value ?? []);
  return (
    <td className="numeric">
      {values.length > 0 && values.length < scores.length && <small>({values.length} scored) </small>}
      {values.length === 0 ? <small>not scored</small> : (values.reduce((a, b) => a + b) / values.length).toFixed(2)}
    </td>
  );
}

function Runs({ rows }: { rows: BenchmarkRow[] }) {
  return (
    <Card title="Runs">
      <Table name="Every run" columns={["Variant", "Result", "Engineer", ">Composite", ">Time", ">Cost", "Why not"]}>
        {rows.map((row) => {
          const name = `${row.bug?.caseId}/${row.bug?.variantId}`;
          return (
            <tr key={`${name}/${row.run}`}>
              <th scope="row">
                {row.incidentId ? <Link href={`/incidents/${row.incidentId}`}>{name}</Link> : name}{" "}
                {row.run > 1 && <small>run {row.run}</small>}
              </th>
              <td>
                <Result row={row} />
              </td>
              <td>{row.engineer}</td>
              <td className="numeric">
                {row.composite?.toFixed(2)}{" "}
                <small>
                  {row.composite === undefined
                    ? "not scored"
                    : `on ${Math.round(row.compositeCovers * 100)}% of the weight`}
                </small>
              </td>
              <td className="numeric">{took(row.duration)}</td>
              <td className="numeric">{cost(row.spend) || "–"}</td>
              <td className="reason">{row.reason}</td>
            </tr>
          );
        })}
      </Table>
    </Card>
  );
}

function Result({ row }: { row: BenchmarkRow }) {
  if (row.passed)
    return (
      <Badge tone="good" Icon={Check}>
        Passed
      </Badge>
    );
  if (!counts(row)) return <Badge tone="plain">Cancelled</Badge>;
  if (row.state === IncidentState.INCONCLUSIVE)
    return (
      <Badge tone="unsure" Icon={CircleHelp}>
        Inconclusive
      </Badge>
    );
  return (
    <Badge tone="bad" Icon={X}>
      Failed
    </Badge>
  );
}
