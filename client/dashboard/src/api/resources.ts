import type { MessageInitShape } from "@bufbuild/protobuf";
import type { Incident } from "@patchlane/client/incident";
import type { ListCasesResponse } from "@patchlane/client/scenario";
import type { TriggerIncidentRequestSchema } from "@patchlane/client/service";
import { queryOptions, useMutation, useQuery } from "@tanstack/react-query";
import { useState } from "react";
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

export const useTargets = () =>
  useQuery({
    queryKey: ["targets"],
    queryFn: () => allPages(api.listTargets, (page) => page.targets),
    enabled: useCaller().canView,
  });

export const benchmarkQuery = (benchmarkId: string) =>
  queryOptions({
    queryKey: ["benchmark", benchmarkId],
    queryFn: async () => (await api.getBenchmark({ benchmarkId })).benchmark!,
  });

/** Raises an incident and goes to it. The form has one request id, so sending it twice raises one incident. */
export function useTrigger() {
  const [, navigate] = useLocation();
  // crypto.randomUUID is missing on plain http.
  const [requestId] = useState(() => crypto.getRandomValues(new Uint32Array(4)).join("-"));
  return useMutation({
    mutationFn: async (build: () => Promise<Subject> | Subject) =>
      api.triggerIncident({ requestId, ...(await build()) }),
    onSuccess(response) {
      rememberIncident(response);
      navigate(`/incidents/${response.incident?.id}`);
    },
  });
}

type Request = MessageInitShape<typeof TriggerIncidentRequestSchema>;
type Subject = Pick<Exclude<Request, { $typeName: string }>, "subject" | "engineers">;
