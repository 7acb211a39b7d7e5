import { Code } from "@connectrpc/connect";
import { type Caller, Role } from "@patchlane/client/service";
import { createContext, use } from "react";
import { api, bearer, hasCode, queries, token } from "./client";

export interface Session {
  caller?: Caller;
  /** Why the last token or link did not work. */
  problem?: string;
}

export async function loadSession(): Promise<Session> {
  let problem: string | undefined;
  const code = new URLSearchParams(location.hash.slice(1)).get("signin");
  if (code) {
    history.replaceState(null, "", location.pathname + location.search);
    try {
      token.set((await api.redeemSignIn({}, bearer(code))).token, false);
    } catch {
      problem = "That sign-in link has been used or has expired.";
    }
  }
  try {
    return { caller: (await api.getCaller({})).caller };
  } catch (error) {
    if (!hasCode(error, Code.Unauthenticated)) throw error;
    if (token.get() === null) return { problem };
    token.clear();
    // On a public demo the pages stay open, and must not go on showing what only the token could read.
    queries.removeQueries({ predicate: ({ queryKey }) => queryKey[0] !== "caller" });
    return { problem: "Your token no longer works.", ...(await loadVisitor()) };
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
  location.assign("/");
}

export const CallerContext = createContext<Caller | undefined>(undefined);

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
