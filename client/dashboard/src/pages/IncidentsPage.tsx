import { Severity } from "@patchlane/client/finding";
import { IncidentState, type IncidentSummary } from "@patchlane/client/incident";
import { useInfiniteQuery } from "@tanstack/react-query";
import { Inbox, Plus, SearchX } from "lucide-react";
import { Link, useSearchParams } from "wouter";
import { api } from "../api/client";
import { useTargets } from "../api/resources";
import { useCaller } from "../api/session";
import { ago, dateTime, label, moneys, visible } from "../lib/format";
import { untested } from "../lib/review";
import { endedUnresolved, waiting, working } from "../lib/states";
import { useNow } from "../lib/useNow";
import { Badge, severities, SeverityLabel, StateBadge, VerdictLabel } from "../ui/Badges";
import { PageHeading } from "../ui/Card";
import { Empty, Loaded, Problem } from "../ui/States";

const views = [
  { id: "", name: "All", states: [] },
  { id: "waiting", name: "Waiting", states: waiting },
  { id: "running", name: "Running", states: working },
  { id: "resolved", name: "Resolved", states: [IncidentState.RESOLVED] },
  { id: "stopped", name: "Not fixed", states: endedUnresolved },
];
export function IncidentsPage() {
  const caller = useCaller();
  const targets = useTargets().data ?? [];
  const [params, setParams] = useSearchParams();
  const view = views.find(({ id }) => id === params.get("view")) ?? views[0]!;
  const target = params.get("target") ?? "";
  const severity = severities.find((level) => Severity[level].toLowerCase() === params.get("severity"));
  const filter = (name: string, value: string) =>
    setParams(
      Object.entries({ ...Object.fromEntries(params), [name]: value }).filter(([, set]) => set),
      { replace: true },
    );
  const list = useInfiniteQuery({
    queryKey: ["incidents", view.id, target, severity],
    queryFn: ({ pageParam, signal }) =>
      api.listIncidents(
        { states: view.states, target, severity, awaitingFirst: true, pageSize: 25, pageToken: pageParam },
        { signal },
      ),
    initialPageParam: "",
    getNextPageParam: (page) => page.nextPageToken || undefined,
    // An incident that changes state between two pages' reads can be on both.
    select: ({ pages }) => [
      ...new Map(pages.flatMap((page) => page.incidents).map((incident) => [incident.id, incident])).values(),
    ],
    refetchInterval: 2000,
  });
  const filtered = Boolean(view.id || target || severity);
  return (
    <>
      <PageHeading title="Incidents" lead="Those that await a decision come first. The list updates by itself.">
        {caller.canRaise && (
          <Link className="button primary" href="/finding">
            <Plus /> Raise a finding
          </Link>
        )}
      </PageHeading>
      <div className="filters">
        <div className="segments" role="group" aria-label="Filter by state">
          {views.map(({ id, name }) => (
            <button key={id} aria-pressed={id === view.id} onClick={() => filter("view", id)}>
              {name}
            </button>
          ))}
        </div>
        {targets.length > 0 && (
          <select aria-label="Target" value={target} onChange={(event) => filter("target", event.target.value)}>
            <option value="">Every target</option>
            {[...new Set([...targets.map(({ name }) => name), ...(list.data ?? []).map((row) => row.target), target])]
              .filter(Boolean)
              .sort()
              .map((name) => (
                <option key={name}>{name}</option>
              ))}
          </select>
        )}
        <select
          aria-label="Severity"
          value={params.get("severity") ?? ""}
          onChange={(event) => filter("severity", event.target.value)}
        >
          <option value="">Every severity</option>
          {severities.map((level) => (
            <option key={level} value={Severity[level].toLowerCase()}>
              {label(Severity[level])}
            </option>
          ))}
        </select>
      </div>
      {list.data && <Problem error={list.error} />}
      <div className="card">
        <Loaded query={list}>
          {(incidents) => (incidents.length > 0 ? <Rows incidents={incidents} /> : <NoIncidents filtered={filtered} />)}
        </Loaded>
        {list.hasNextPage && (
          <button className="more" disabled={list.isFetchingNextPage} onClick={() => void list.fetchNextPage()}>
            Show older incidents
          </button>
        )}
      </div>
    </>
  );
}

function Rows({ incidents }: { incidents: IncidentSummary[] }) {
  const now = useNow(10_000);
  return (
    <ul className="rows incidents" aria-label="Incidents">
      {incidents.map((incident) => (
        <li key={incident.id} data-waiting={waiting.includes(incident.state) && !incident.benchmarkId}>
          <Link href={`/incidents/${incident.id}`}>
            <span className="subject">
              <b className="clamp">{visible(incident.title)}</b>
              <small className="meta">
                <SeverityLabel severity={incident.severity} />
                <span>{incident.target}</span>
                <time title={dateTime(incident.createTime)}>{ago(incident.createTime, now)}</time>
                {untested(incident) && <span>{untested(incident)}</span>}
              </small>
            </span>
            <span className="numeric">{moneys(incident.totals)}</span>
            <span>
              <VerdictLabel of={incident} />
            </span>
            {incident.benchmarkId && waiting.includes(incident.state) ? (
              <Badge tone="plain">Benchmark</Badge>
            ) : (
              <StateBadge state={incident.state} />
            )}
          </Link>
        </li>
      ))}
    </ul>
  );
}

function NoIncidents({ filtered }: { filtered: boolean }) {
  const { canRaise, canView, isVisitor } = useCaller();
  if (filtered) {
    return (
      <Empty Icon={SearchX} title="No incident matches">
        <Link href="/">Clear the filters</Link>
      </Empty>
    );
  }
  return (
    <Empty Icon={Inbox} title="No incidents yet">
      <p>
        {isVisitor
          ? "The demo’s incidents will appear here as they run."
          : "A finding becomes an incident, and waits here with a proven patch."}
      </p>
      {canRaise && canView && (
        <Link className="button" href="/scenario">
          Try it on the demo bank
        </Link>
      )}
    </Empty>
  );
}
