import { Code, ConnectError, createClient, type Interceptor } from "@connectrpc/connect";
import { createConnectTransport } from "@connectrpc/connect-web";
import { PatchlaneService } from "@patchlane/client/service";
import { QueryCache, QueryClient } from "@tanstack/react-query";
import { sentence } from "../lib/format";

const tokenKey = "patchlane.token";

/** The token lasts as long as its tab, unless its owner asks for more. */
export const token = {
  get: () => sessionStorage.getItem(tokenKey) ?? localStorage.getItem(tokenKey),
  set(value: string, remember: boolean) {
    this.clear();
    (remember ? localStorage : sessionStorage).setItem(tokenKey, value);
  },
  clear() {
    sessionStorage.removeItem(tokenKey);
    localStorage.removeItem(tokenKey);
  },
};

/** Call options that send this secret in place of the stored token. */
export const bearer = (secret: string) => ({ headers: { Authorization: `Bearer ${secret}` } });

const authorize: Interceptor = (next) => (request) => {
  const stored = token.get();
  if (stored && !request.header.has("Authorization")) request.header.set("Authorization", `Bearer ${stored}`);
  return next(request);
};

export const api = createClient(
  PatchlaneService,
  createConnectTransport({ baseUrl: location.origin, useBinaryFormat: true, interceptors: [authorize] }),
);

export const hasCode = (error: unknown, ...codes: Code[]) => codes.includes(ConnectError.from(error).code);

/** Whether the server never answered. A failed fetch reaches us as Unknown. */
export const isOutage = (error: unknown) =>
  error instanceof ConnectError && hasCode(error, Code.Unavailable, Code.Unknown);

export function describeError(error: unknown): string {
  if (isOutage(error)) return "The server cannot be reached.";
  const message = ConnectError.from(error).rawMessage;
  // A message may start with the name of a field or a caller, which keeps its case.
  return /^(the|this|that|these|no|an?) /.test(message) ? sentence(message) : message;
}

export const queries: QueryClient = new QueryClient({
  defaultOptions: {
    // A server on this machine answers while the browser thinks that it is offline.
    queries: { networkMode: "always", retry: (failures, error) => failures < 2 && isOutage(error) },
    mutations: { networkMode: "always" },
  },
  queryCache: new QueryCache({
    onError(error, query) {
      if (hasCode(error, Code.Unauthenticated) && query.queryKey[0] !== "caller") {
        void queries.invalidateQueries({ queryKey: ["caller"] });
      }
    },
  }),
});

/** Collects a short list that the contract pages. */
export async function allPages<Page extends { nextPageToken: string }, Item>(
  list: (request: { pageToken: string }) => Promise<Page>,
  items: (page: Page) => Item[],
): Promise<Item[]> {
  const all: Item[] = [];
  let pageToken = "";
  do {
    const page = await list({ pageToken });
    all.push(...items(page));
    pageToken = page.nextPageToken;
  } while (pageToken);
  return all;
}
