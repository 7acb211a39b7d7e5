import type { BenchmarkRow } from "@patchlane/client/benchmark";
import type { Bug, Case } from "@patchlane/client/scenario";
import { useQuery } from "@tanstack/react-query";
import { CircleCheck, CircleX, LoaderCircle, Play } from "lucide-react";
import { api, queries } from "../api/client";
import { benchmarkQuery, useCases, useShowIncident } from "../api/resources";
import { useCaller, useDraft } from "../api/session";
import { useDrafted } from "../lib/draft";
import { sentence } from "../lib/format";
import { counts } from "../ui/Benchmark";
import { SeverityLabel } from "../ui/Badges";
import { Card, PageHeading } from "../ui/Card";
import { EngineerField, readEngineers } from "../ui/EngineerField";
import { Form, Submit } from "../ui/Form";
import { Loaded, Notice, Problem } from "../ui/States";

const mostBugs = 3;

/** The variant chosen for each safeguard that is to break. */
type Choice = ReadonlyMap<string, string>;

export function ScenarioPage() {
  const cases = useCases();
  const results = useQuery({ queryKey: ["last results"], queryFn: lastResults });
  const [chosen, setChosen] = useDrafted<[string, string][]>(useDraft("scenario"), "bugs", []);
  const choice: Choice = new Map(chosen);
  function choose(caseId: string, variantId?: string) {
    const next = new Map(choice);
    if (variantId) next.set(caseId, variantId);
    else next.delete(caseId);
    setChosen([...next]);
  }
  return (
    <>
      <PageHeading
        title="Build a scenario"
        lead="Break up to three of the demo bank’s safeguards, then watch the fix being found and proved."
      />
      <Loaded query={cases}>
        {({ cases: all }) => (
          <div className="columns">
            <ul className="card safeguards" aria-label="Safeguards">
              {all.map((safeguard) => (
                <Safeguard
                  key={safeguard.id}
                  safeguard={safeguard}
                  variant={choice.get(safeguard.id)}
                  full={choice.size >= mostBugs}
                  result={results.data ? describeResult(results.data.get(safeguard.id)) : ""}
                  choose={(variant) => choose(safeguard.id, variant)}
                />
              ))}
            </ul>
            <Launch cases={all} choice={choice} />
          </div>
        )}
      </Loaded>
    </>
  );
}

/** Each safeguard's rows in the latest of the recent benchmarks that ran it. */
async function lastResults(): Promise<Map<string | undefined, BenchmarkRow[]>> {
  const { benchmarks } = await api.listBenchmarks({ pageSize: 20 });
  const oldestFirst = await Promise.all(
    benchmarks
      .filter(({ caseSet }) => !caseSet)
      .toReversed()
      .map(({ id }) => queries.fetchQuery(benchmarkQuery(id))),
  );
  return new Map(oldestFirst.flatMap(({ rows }) => [...Map.groupBy(rows.filter(counts), (row) => row.bug?.caseId)]));
}

const describeResult = (rows?: BenchmarkRow[]) =>
  rows ? `Last benchmark: ${rows.filter((row) => row.passed).length} of ${rows.length} passed` : "No recent benchmark";

interface SafeguardProps {
  safeguard: Case;
  variant?: string;
  full: boolean;
  result: string;
  choose: (variant?: string) => void;
}

function Safeguard({ safeguard, variant, full, result, choose }: SafeguardProps) {
  const chosen = variant !== undefined;
  return (
    <li data-chosen={chosen}>
      <label>
        <input
          type="checkbox"
          value={safeguard.id}
          checked={chosen}
          disabled={full && !chosen}
          onChange={() => choose(chosen ? undefined : safeguard.variants[0]?.id)}
        />
        <span>
          <span className="subject">
            <b>{safeguard.safeguard}</b>
            <small className="meta">
              <SeverityLabel severity={safeguard.severity} />
              <code>{safeguard.id}</code>
            </small>
          </span>
          <small>{result}</small>
        </span>
      </label>
      {chosen && (
        <div className="variants" role="radiogroup" aria-label={`How ${safeguard.id} breaks`}>
          {safeguard.variants.map(({ id, title }) => (
            <label key={id} className="check">
              <input type="radio" name={safeguard.id} value={id} checked={id === variant} onChange={() => choose(id)} />{" "}
              {title}
            </label>
          ))}
        </div>
      )}
    </li>
  );
}

/** Of a scenario that is refused, it also finds the fewest bugs that are refused together. */
async function checkScenario(bugs: Pick<Bug, "caseId" | "variantId">[]) {
  const whole = { ...(await api.checkScenario({ scenario: { bugs } })), clash: bugs };
  if (whole.allowed || bugs.length < mostBugs) return whole;
  for (const pair of bugs.map((_, i) => bugs.toSpliced(i, 1))) {
    const answer = await api.checkScenario({ scenario: { bugs: pair } });
    if (!answer.allowed) return { ...answer, clash: pair };
  }
  return whole;
}

function Launch({ cases, choice }: { cases: Case[]; choice: Choice }) {
  const { canRaise } = useCaller();
  const showIncident = useShowIncident();
  const bugs = [...choice].map(([caseId, variantId]) => ({ caseId, variantId }));
  const check = useQuery({
    queryKey: ["scenario", bugs],
    queryFn: () => checkScenario(bugs),
    enabled: bugs.length > 0,
    staleTime: Infinity,
  });
  const run = (form: FormData, requestId: string) =>
    api.triggerIncident({ requestId, subject: { case: "scenario", value: { bugs } }, engineers: readEngineers(form) });
  return (
    <Card title="Your scenario" className="launch" aside={`${bugs.length} of ${mostBugs}`}>
      <Form className="body stack" draft="scenario" send={run} sent={showIncident}>
        {bugs.length === 0 && <p className="muted">Choose a safeguard to break.</p>}
        {bugs.map(({ caseId, variantId }) => {
          const safeguard = cases.find(({ id }) => id === caseId);
          return (
            <div key={caseId} className="chosen">
              <b>{safeguard?.title}</b>
              <p className="muted">{safeguard?.variants.find(({ id }) => id === variantId)?.title}</p>
            </div>
          );
        })}
        {check.isLoading && (
          <Notice tone="busy" Icon={LoaderCircle}>
            Checking…
          </Notice>
        )}
        {check.data?.allowed && (
          <Notice tone="good" Icon={CircleCheck}>
            This can run. {bugs.length > 1 && "The combination itself is unscored: benchmarks run one bug at a time."}
          </Notice>
        )}
        {check.data && !check.data.allowed && (
          <Notice tone="bad" Icon={CircleX}>
            <b>
              {new Intl.ListFormat("en-GB").format(check.data.clash.map(({ caseId }) => caseId))} cannot run together.
            </b>{" "}
            {sentence(check.data.reason)}
          </Notice>
        )}
        <Problem error={check.error} />
        {canRaise ? (
          <>
            <EngineerField />
            <Submit disabled={!check.data?.allowed}>
              <Play /> Run the scenario
            </Submit>
          </>
        ) : (
          <p className="muted">Running a scenario here takes an admin’s token.</p>
        )}
      </Form>
    </Card>
  );
}
