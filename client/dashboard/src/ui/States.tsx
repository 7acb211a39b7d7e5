import { Code } from "@connectrpc/connect";
import { CloudOff, Lock, type LucideIcon, SearchX, TriangleAlert } from "lucide-react";
import { Component, type ReactNode } from "react";
import { Link } from "wouter";
import { describeError, hasCode, isOutage } from "../api/errors";
import type { Tone } from "./Badges";

export function Empty({ Icon, title, children }: { Icon: LucideIcon; title: string; children?: ReactNode }) {
  return (
    <div className="empty">
      <Icon />
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export const NotFound = () => (
  <Empty Icon={SearchX} title="There is nothing at this address">
    <title>Not found · Patchlane</title>
    <Link href="/">Back to incidents</Link>
  </Empty>
);

export function Notice({ tone, Icon, children }: { tone: Tone; Icon: LucideIcon; children: ReactNode }) {
  return (
    <div className={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
      <Icon />
      <div>{children}</div>
    </div>
  );
}

export const Problem = ({ error }: { error: unknown }) =>
  error ? (
    <Notice tone="bad" Icon={TriangleAlert}>
      {describeError(error)}
    </Notice>
  ) : null;

interface Query<T> {
  data: T | undefined;
  error: unknown;
  refetch: () => unknown;
}

/** Shows a query's data, or else that it is loading or why it failed. */
export function Loaded<T>({ query, children }: { query: Query<T>; children: (data: T) => ReactNode }) {
  const { data, error } = query;
  if (data !== undefined && !hasCode(error, Code.NotFound)) return children(data);
  if (!error) {
    return (
      <div className="skeleton" role="status" aria-label="Loading">
        <div />
        <div />
        <div />
      </div>
    );
  }
  if (hasCode(error, Code.NotFound, Code.InvalidArgument)) return <NotFound />;
  if (hasCode(error, Code.PermissionDenied, Code.Unauthenticated)) {
    return (
      <Empty Icon={Lock} title="You may not see this">
        <p>{describeError(error)}</p>
      </Empty>
    );
  }
  return (
    <Empty Icon={isOutage(error) ? CloudOff : TriangleAlert} title="This could not be loaded">
      <p role="alert">{describeError(error)}</p>
      <button onClick={() => query.refetch()}>Try again</button>
    </Empty>
  );
}

/** Keeps a fault in one page from blanking the screen. */
export class Boundary extends Component<{ children: ReactNode }, { error?: unknown }> {
  state: { error?: unknown } = {};

  static getDerivedStateFromError = (error: unknown) => ({ error });

  render() {
    if (!this.state.error) return this.props.children;
    return (
      <Loaded query={{ data: undefined, error: this.state.error, refetch: () => location.reload() }}>
        {() => null}
      </Loaded>
    );
  }
}
