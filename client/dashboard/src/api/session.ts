import { Code } from "@connectrpc/connect";
import { type Caller, Role } from "@patchlane/client/service";
import { createContext, use } from "react";
import { discardDrafts, Draft } from "../lib/draft";
import { api, bearer, queries, token, tokenKey } from "./client";
import { hasCode } from "./errors";

export interface Session {
  caller?: Caller;
  /** Why the last token or link did not work. */
  problem?: string;
}

/** A server that takes longer to say who is calling counts as gone. */
const patienceMs = 20_000;

/** Outlasts the load that met it, since the next load has no token or link left to try. */
let problem: string | undefined;

export async function loadSession(): Promise<Session> {
  const code = new URLSearchParams(location.hash.slice(1)).get("signin");
  if (code) {
    history.replaceState(null, "", location.pathname + location.search);
    try {
      // Its holder has no token to paste into another tab, and the server ends this one by itself.
      token.set((await api.redeemSignIn({}, bearer(code))).token, true);
    } catch {
      problem = "That sign-in link has been used or has expired.";
    }
  }
  try {
    const { caller } = await api.getCaller({}, { timeoutMs: patienceMs });
    problem = undefined;
    return { caller };
  } catch (error) {
    if (!hasCode(error, Code.Unauthenticated)) throw error;
    if (token.get() === null) return { problem };
    token.clear();
    problem = "Your token no longer works.";
    // On a public demo the pages stay open, and must not go on showing what only the token could read.
    queries.removeQueries({ predicate: ({ queryKey }) => queryKey[0] !== "caller" });
    return { problem, ...(await loadVisitor()) };
  }
}

const loadVisitor = () =>
  api.getCaller({}).then(
    ({ caller }) => ({ caller }),
    () => ({}),
  );

/** Keeps a token only once the server has recognised it. */
export async function signIn(secret: string, remember: boolean) {
  if (!/^[!-~]+$/.test(secret))
    throw new Error("that is not a token: it holds a space or a character that no token has");
  await api.getCaller({}, bearer(secret));
  token.set(secret, remember);
  await queries.resetQueries();
}

export function signOut() {
  token.clear();
  discardDrafts();
  location.assign("/");
}

// Another tab has signed in or out.
addEventListener("storage", ({ key }) => {
  if (key === tokenKey) void queries.resetQueries();
});

export const CallerContext = createContext<Caller | undefined>(undefined);

/** The caller's own draft of that name. */
export function useDraft(name?: string) {
  const caller = use(CallerContext);
  return new Draft(name && `${caller?.name}/${name}`);
}

/** What to offer the caller. The server decides what is allowed. */
export function useCaller() {
  const caller = use(CallerContext);
  const is = (...roles: Role[]) => caller !== undefined && roles.includes(caller.role);
  return {
    name: caller?.name ?? "",
    role: caller?.role ?? Role.UNSPECIFIED,
    targets: caller?.targets ?? [],
    isVisitor: is(Role.VISITOR),
    canView: is(Role.VIEWER, Role.APPROVER, Role.ADMIN),
    canRaise: is(Role.REPORTER, Role.ADMIN),
    canDecide: is(Role.APPROVER, Role.ADMIN),
    canBenchmark: is(Role.ADMIN),
  };
}
