import type { IncidentSummary } from "@patchlane/client/incident";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Inbox, Plus, SearchX } from "lucide-react";
import { Link, useSearchParams } from "wouter";
import { api } from "../api/client";
import { useTargets } from "../api/resources";
import { useCaller } from "../api/session";
import { setParams, usePlace } from "../lib/address";
import { ago, count, dateTime, moneys, number, visible } from "../lib/format";
import { untested } from "../lib/review";
import { waiting } from "../lib/states";
import { useNow } from "../lib/useNow";
import { Badge, SeverityLabel, StateBadge, VerdictLabel } from "../ui/Badges";
import { PageHeading } from "../ui/Card";
import { Empty, Loaded } from "../ui/States";
import { countIn, IncidentFilters, readFilters } from "./IncidentFilters";

const rowsAtATime = 25;
const largestPage = 500;

async function listIncidents(filters: ReturnType<typeof readFilters>, rows: number, signal: AbortSignal) {
  const read = (pageToken: string, pageSize: number) =>
    api.listIncidents({ ...filters, awaitingFirst: true, withCounts: !pageToken, pageToken, pageSize }, { signal });
  const first = await read("", Math.min(rows, largestPage));
  const listed = [...first.incidents];
  let page = first;
  while (page.nextPageToken && listed.length < rows) {
    page = await read(page.nextPageToken, Math.min(rows - listed.length, largestPage));
    listed.push(...page.incidents);
  }
  // An incident that changes state between two pages' reads can be on both.
  const incidents = [...new Map(listed.map((incident) => [incident.id, incident])).values()];
  return {
    incidents,
    counts: first.counts,
    total: countIn(first.counts, filters.states),
    more: page.nextPageToken !== "",
  };
}

export function IncidentsPage() {
  const caller = useCaller();
  const configured = useTargets().data?.targets ?? [];
  const [params] = useSearchParams();
  const filters = readFilters(params);
  const rows = Math.max(parseInt(params.get("rows") ?? "") || 0, rowsAtATime);
  const list = useQuery({
    queryKey: ["incidents", filters, rows],
    queryFn: ({ signal }) => listIncidents(filters, rows, signal),
    placeholderData: keepPreviousData,
    refetchInterval: 2000 * Math.ceil(rows / largestPage),
  });
  const filtered = Object.values(filters).some((value) => String(value ?? ""));
  const targets = [...configured.map(({ name }) => name), ...(list.data?.incidents ?? []).map((row) => row.target)];
  return (
    <>
      <PageHeading
        title={filters.benchmarkId ? "A benchmark’s incidents" : "Incidents"}
        lead="Those that await a decision come first. The list updates by itself."
      >
        {caller.canRaise && (
          <Link className="button primary" href="/finding">
            <Plus /> Raise a finding
          </Link>
        )}
      </PageHeading>
      <IncidentFilters params={params} counts={list.data?.counts} targets={targets} />
      <div className="card" aria-busy={list.isPlaceholderData}>
        <Loaded query={list}>
          {({ incidents, total, more }) =>
            incidents.length === 0 ? (
              <NoIncidents filtered={filtered} />
            ) : (
              <>
                <Rows incidents={incidents} />
                <p className="footnote">
                  {number(incidents.length)} of {count(total, "incident")}
                </p>
                {more && (
                  <button className="more" onClick={() => setParams({ rows: String(rows + rowsAtATime) })}>
                    Show older incidents
                  </button>
                )}
              </>
            )
          }
        </Loaded>
      </div>
    </>
  );
}

function Rows({ incidents }: { incidents: IncidentSummary[] }) {
  const now = useNow(10_000);
  const list = usePlace();
  return (
    <ul ref={list} className="rows incidents" aria-label="Incidents">
      {incidents.map((incident) => (
        <li
          key={incident.id}
          data-id={incident.id}
          data-waiting={waiting.includes(incident.state) && !incident.benchmarkId}
        >
          <Link href={`/incidents/${incident.id}`}>
            <span className="subject">
              <b className="clamp">{visible(incident.title)}</b>
              <small className="meta">
                <SeverityLabel severity={incident.severity} />
                <span>{incident.target}</span>
                <time title={dateTime(incident.createTime)}>{ago(incident.createTime, now)}</time>
                {incident.decidedBy && <span>decided by {incident.decidedBy}</span>}
                {incident.rejectedBefore && <span className="toned bad">patch rejected before</span>}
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
