import type { Benchmark } from "@patchlane/client/benchmark";
import { useInfiniteQuery } from "@tanstack/react-query";
import { ChartBar, Play } from "lucide-react";
import { Link, useLocation } from "wouter";
import { api } from "../api/client";
import { useCases } from "../api/resources";
import { useCaller, useDraft } from "../api/session";
import { useDrafted } from "../lib/draft";
import { count, dateTime, field } from "../lib/format";
import { Bar, engineersOf, Progress, tallyOf } from "../ui/Benchmark";
import { Card, PageHeading } from "../ui/Card";
import { EngineerField, readEngineers } from "../ui/EngineerField";
import { Field, Form, Submit } from "../ui/Form";
import { Empty, Loaded, Problem } from "../ui/States";

export function BenchmarksPage() {
  const { canBenchmark } = useCaller();
  const list = useInfiniteQuery({
    queryKey: ["benchmarks"],
    queryFn: ({ pageParam }) => api.listBenchmarks({ pageSize: 25, pageToken: pageParam }),
    initialPageParam: "",
    getNextPageParam: (page) => page.nextPageToken || undefined,
    select: ({ pages }) => pages.flatMap((page) => page.benchmarks),
    refetchInterval: 3000,
  });
  return (
    <>
      <PageHeading title="Benchmarks" lead="How often an engineer’s patch holds against tests that it never saw." />
      <div className={canBenchmark ? "columns" : undefined}>
        <div className="card">
          <Loaded query={list}>
            {(benchmarks) =>
              benchmarks.length > 0 ? (
                <Rows benchmarks={benchmarks} />
              ) : (
                <Empty Icon={ChartBar} title="No benchmarks yet">
                  <p>
                    {canBenchmark
                      ? "Start one to score an engineer on the demo bank’s cases."
                      : "An admin can start one."}
                  </p>
                </Empty>
              )
            }
          </Loaded>
          {list.hasNextPage && (
            <button className="more" onClick={() => void list.fetchNextPage()}>
              Show older benchmarks
            </button>
          )}
        </div>
        {canBenchmark && <Start />}
      </div>
    </>
  );
}

const Rows = ({ benchmarks }: { benchmarks: Benchmark[] }) => (
  <ul className="rows benchmarks" aria-label="Benchmarks">
    {benchmarks.map((benchmark) => (
      <li key={benchmark.id}>
        <Link href={`/benchmarks/${benchmark.id}`}>
          <span className="subject">
            <b>
              {benchmark.passed} of {count(tallyOf(benchmark).finished, "run")} passed
            </b>
            <small>
              {benchmark.caseSet || "demo bank"} · {engineersOf(benchmark)} · {dateTime(benchmark.createTime)}
            </small>
          </span>
          <Bar {...tallyOf(benchmark)} />
          <Progress benchmark={benchmark} />
        </Link>
      </li>
    ))}
  </ul>
);

function Start() {
  const [, navigate] = useLocation();
  const [caseSet, setCaseSet] = useDrafted(useDraft("benchmark"), "caseSet", "");
  const sets = useCases().data?.sets ?? [];
  const chosen = useCases(caseSet);
  const cases = chosen.data?.cases ?? [];
  async function start(form: FormData, requestId: string) {
    const scope = field(form, "cases");
    const bugs =
      scope === "*"
        ? cases.map(({ id }) => ({ caseId: id }))
        : (cases.find(({ id }) => id === scope)?.variants ?? []).map(({ id }) => ({ caseId: scope, variantId: id }));
    const request = {
      requestId,
      bugs,
      caseSet,
      runs: Number(field(form, "runs")),
      parallel: Number(field(form, "parallel")),
      engineers: readEngineers(form),
    };
    // The run outlives its stream, so the first message is all that is needed.
    const stream = new AbortController();
    for await (const { benchmark } of api.runBenchmark(request, { signal: stream.signal })) {
      stream.abort();
      return benchmark?.id;
    }
  }
  return (
    <Card title="Start a benchmark">
      <Form className="body stack" draft="benchmark" send={start} sent={(id) => navigate(`/benchmarks/${id}`)}>
        {sets.length > 0 && (
          <Field name="Case set">
            <select value={caseSet} onChange={(event) => setCaseSet(event.target.value)}>
              <option value="">The demo bank</option>
              {sets.map((name) => (
                <option key={name}>{name}</option>
              ))}
            </select>
          </Field>
        )}
        <Field name="Cases" key={`${caseSet} ${cases.length}`}>
          <select name="cases">
            <option value="*">One variant of each case</option>
            <option value="">Every variant of each case</option>
            {cases.map(({ id, variants }) => (
              <option key={id} value={id}>
                {id} ({count(variants.length, "variant")})
              </option>
            ))}
          </select>
        </Field>
        <EngineerField />
        <div className="pair">
          <Field name="Runs of each">
            <input name="runs" type="number" min={1} max={100} defaultValue={1} required />
          </Field>
          <Field name="At a time">
            <input name="parallel" type="number" min={1} max={64} defaultValue={1} required />
          </Field>
        </div>
        <Problem error={chosen.error} />
        <Submit disabled={cases.length === 0}>
          <Play /> Start
        </Submit>
      </Form>
    </Card>
  );
}
