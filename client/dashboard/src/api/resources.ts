import type { Incident } from "@patchlane/client/incident";
import type { ListCasesResponse } from "@patchlane/client/scenario";
import type { ListTargetsResponse } from "@patchlane/client/service";
import { queryOptions, useQuery } from "@tanstack/react-query";
import { useLocation } from "wouter";
import { allPages, api, queries } from "./client";
import { useCaller } from "./session";

export const incidentQuery = (incidentId: string) =>
  queryOptions({
    queryKey: ["incident", incidentId],
    queryFn: async ({ signal }) => (await api.getIncident({ incidentId }, { signal })).incident!,
    // A slow read must not undo the answer to a decision.
    structuralSharing: (old, next) =>
      old && (old as Incident).lastSequence > (next as Incident).lastSequence ? old : next,
  });

export function rememberIncident({ incident }: { incident?: Incident }) {
  if (incident) queries.setQueryData(incidentQuery(incident.id).queryKey, incident);
}

/** The cases of a set, or of the demo bank, with the names of all sets. */
export const useCases = (caseSet = "") =>
  useQuery({
    queryKey: ["cases", caseSet],
    async queryFn() {
      const pages = await allPages(
        (page) => api.listCases({ ...page, caseSet }),
        (page: ListCasesResponse) => [page],
      );
      return { cases: pages.flatMap((page) => page.cases), sets: pages[0]?.caseSets ?? [] };
    },
    staleTime: Infinity,
  });

/** The configured targets and engineers. */
export const useTargets = () =>
  useQuery({
    queryKey: ["targets"],
    async queryFn() {
      const pages = await allPages(api.listTargets, (page: ListTargetsResponse) => [page]);
      return { targets: pages.flatMap((page) => page.targets), engineers: pages[0]?.engineers ?? [] };
    },
    enabled: useCaller().canView,
  });

export const benchmarkQuery = (benchmarkId: string) =>
  queryOptions({
    queryKey: ["benchmark", benchmarkId],
    queryFn: async () => (await api.getBenchmark({ benchmarkId })).benchmark!,
  });

/** Goes to the incident that a call has raised. */
export function useShowIncident() {
  const [, navigate] = useLocation();
  return (response: { incident?: Incident }) => {
    rememberIncident(response);
    navigate(`/incidents/${response.incident?.id}`);
  };
}
