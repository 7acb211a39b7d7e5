import { Code, createClient, type Interceptor } from "@connectrpc/connect";
import { createConnectTransport } from "@connectrpc/connect-web";
import { PatchlaneService } from "@patchlane/client/service";
import { QueryCache, QueryClient } from "@tanstack/react-query";
import { hasCode, isOutage } from "./errors";

export const tokenKey = "patchlane.token";

/** A token lasts as long as its tab, unless it is remembered for every tab. */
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

export const queries: QueryClient = new QueryClient({
  defaultOptions: {
    // A server on this machine answers while the browser thinks that it is offline.
    queries: { networkMode: "always", retry: (failures, error) => failures < 2 && isOutage(error) },
    mutations: { networkMode: "always" },
  },
  queryCache: new QueryCache({
    onError(error, query) {
      if (hasCode(error, Code.Unauthenticated) && query.queryKey[0] !== "caller") {
        void queries.invalidateQueries({ queryKey: ["caller"] }, { cancelRefetch: false });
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
