import { Code } from "@connectrpc/connect";
import type { Event } from "@patchlane/client/event";
import { useEffect, useMemo, useSyncExternalStore } from "react";
import { api, queries } from "./client";
import { hasCode } from "./errors";

export interface Feed {
  events: readonly Event[];
  status: "connecting" | "live" | "reconnecting" | "ended" | "refused";
  error?: unknown;
}

/** The server sends a heartbeat every ten seconds. */
const silenceMs = 35_000;
/** Events are shown in batches, so that a long history costs a few renders. */
const batchMs = 60;
const refusals = [Code.Unauthenticated, Code.PermissionDenied, Code.NotFound, Code.InvalidArgument];

/** One incident's events. It reopens a dropped stream from the last event, so there is no gap or repeat. */
class Timeline {
  private received: Event[] = [];
  private feed: Feed = { events: [], status: "connecting" };
  private listeners = new Set<() => void>();
  private batch?: number;

  constructor(private incidentId: string) {}

  snapshot = () => this.feed;

  subscribe = (listener: () => void) => {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  };

  async follow(stop: AbortSignal) {
    for (let pauseMs = 200; !stop.aborted; pauseMs = Math.min(pauseMs * 2, 2000)) {
      try {
        await this.read(stop);
        return this.publish("ended");
      } catch (error) {
        if (stop.aborted) return;
        if (hasCode(error, ...refusals)) return this.publish("refused", error);
        this.publish("reconnecting");
        await new Promise((resume) => setTimeout(resume, pauseMs));
      }
    }
  }

  private async read(stop: AbortSignal) {
    const silent = new AbortController();
    const watch = () => setTimeout(() => silent.abort(), silenceMs);
    let watchdog = watch();
    try {
      const request = { incidentId: this.incidentId, afterSequence: cursor(this.received) };
      for await (const { message } of api.streamTimeline(request, { signal: AbortSignal.any([stop, silent.signal]) })) {
        clearTimeout(watchdog);
        watchdog = watch();
        if (message.case === "event" && message.value.sequence > cursor(this.received))
          this.received.push(message.value);
        this.batch ??= window.setTimeout(() => this.publish("live"), batchMs);
      }
    } finally {
      clearTimeout(watchdog);
    }
  }

  private publish(status: Feed["status"], error?: unknown) {
    clearTimeout(this.batch);
    this.batch = undefined;
    const grew = this.received.length > this.feed.events.length;
    if (!grew && status === this.feed.status) return;
    this.feed = { events: grew ? [...this.received] : this.feed.events, status, error };
    for (const listener of this.listeners) listener();
    if (status === "refused") void queries.invalidateQueries({ queryKey: ["caller"] }, { cancelRefetch: false });
  }
}

export const cursor = (events: readonly Event[]) => events.at(-1)?.sequence ?? 0n;

function onVisibilityChange(listener: () => void) {
  document.addEventListener("visibilitychange", listener);
  return () => document.removeEventListener("visibilitychange", listener);
}

/** Follows an incident. A stream that has ended opens again when knownSequence shows that there is more. */
export function useTimeline(incidentId: string, knownSequence: bigint): Feed {
  const timeline = useMemo(() => new Timeline(incidentId), [incidentId]);
  const feed = useSyncExternalStore(timeline.subscribe, timeline.snapshot);
  // A browser has six HTTP/1.1 connections to a host, which hidden tabs must not use up.
  const visible = useSyncExternalStore(onVisibilityChange, () => !document.hidden);
  const wanted = visible && (feed.status !== "ended" || knownSequence > cursor(feed.events));
  useEffect(() => {
    if (!wanted) return;
    const stop = new AbortController();
    void timeline.follow(stop.signal);
    return () => stop.abort();
  }, [timeline, wanted]);
  return feed;
}
