import { Code } from "@connectrpc/connect";
import { notifyManager } from "@tanstack/react-query";
import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { CloudOff } from "lucide-react";
import { useSyncExternalStore } from "react";
import { queries } from "../api/client";
import { describeError, hasCode } from "../api/errors";
import { dateTime } from "../lib/format";
import { Notice } from "./States";

const cache = queries.getQueryCache();

const subscribe = (listener: () => void) => cache.subscribe(notifyManager.batchCalls(listener));

/** The state of a query that keeps the page up to date, and whose last try failed. */
const findStalled = () =>
  cache
    .findAll({ type: "active" })
    .filter(({ observers }) => observers.some(({ options }) => options.refetchInterval))
    .find(({ state }) => state.data !== undefined && state.error && !hasCode(state.error, Code.NotFound))?.state;

export const useStalled = () => useSyncExternalStore(subscribe, findStalled);

/** Says on every page when what it shows may be out of date. */
export function Liveness() {
  const stalled = useStalled();
  if (!stalled) return null;
  return (
    <div className="liveness">
      <Notice tone="warn" Icon={CloudOff}>
        <b>This page is no longer live.</b> {describeError(stalled.error)} It shows what was known on{" "}
        {dateTime(timestampFromMs(stalled.dataUpdatedAt))}, and keeps trying.
      </Notice>
    </div>
  );
}
