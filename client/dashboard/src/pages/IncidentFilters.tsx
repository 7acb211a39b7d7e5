import { Severity } from "@patchlane/client/finding";
import { IncidentState } from "@patchlane/client/incident";
import type { StateCount } from "@patchlane/client/service";
import { useEffect, useState } from "react";
import { setParams } from "../lib/address";
import { label, number } from "../lib/format";
import { endedUnresolved, working } from "../lib/states";
import { severities } from "../ui/Badges";

const views = [
  { id: "", name: "All", states: [] },
  { id: "decide", name: "To decide", states: [IncidentState.AWAITING_APPROVAL] },
  { id: "reproducer", name: "No reproducer", states: [IncidentState.AWAITING_REPRODUCER] },
  { id: "running", name: "Running", states: working },
  { id: "resolved", name: "Resolved", states: [IncidentState.RESOLVED] },
  { id: "stopped", name: "Not fixed", states: endedUnresolved },
];

const viewOf = (params: URLSearchParams) => views.find(({ id }) => id === params.get("view")) ?? views[0]!;

/** The filters in an address, as the list's request takes them. */
export const readFilters = (params: URLSearchParams) => ({
  states: viewOf(params).states,
  target: params.get("target") ?? "",
  severity: severities.find((level) => Severity[level].toLowerCase() === params.get("severity")),
  search: params.get("search") ?? "",
  benchmarkId: params.get("benchmark") ?? "",
});

/** How many incidents are in these states. None means all. */
export const countIn = (counts: StateCount[], states: IncidentState[]) =>
  counts.reduce((sum, { state, count }) => (states.length === 0 || states.includes(state) ? sum + count : sum), 0n);

/** Another filter makes another list, which starts from its top. */
const filter = (name: string, value: string) => setParams({ [name]: value, rows: "", at: "" });

interface Props {
  params: URLSearchParams;
  counts?: StateCount[];
  targets: string[];
}

export function IncidentFilters({ params, counts, targets }: Props) {
  const { target, search } = readFilters(params);
  return (
    <div className="filters">
      <div className="segments" role="group" aria-label="Filter by state">
        {views.map(({ id, name, states }) => (
          <button key={id} aria-pressed={id === viewOf(params).id} onClick={() => filter("view", id)}>
            {name} {counts && <span className="count">{number(countIn(counts, states))}</span>}
          </button>
        ))}
      </div>
      <Search search={search} />
      {targets.length > 0 && (
        <select aria-label="Target" value={target} onChange={(event) => filter("target", event.target.value)}>
          <option value="">Every target</option>
          {[...new Set([...targets, target])]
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
  );
}

function Search({ search }: { search: string }) {
  // What is typed reaches the address once the typing pauses.
  const [typed, setTyped] = useState<string>();
  useEffect(() => {
    if (typed === undefined) return;
    const timer = setTimeout(() => {
      filter("search", typed);
      setTyped(undefined);
    }, 250);
    return () => clearTimeout(timer);
  }, [typed]);
  return (
    <input
      type="search"
      aria-label="Search"
      placeholder="Search titles, ids, people"
      maxLength={200}
      value={typed ?? search}
      onChange={(event) => setTyped(event.target.value)}
    />
  );
}
