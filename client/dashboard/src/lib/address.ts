import { useEffect, useRef } from "react";
import { navigate } from "wouter/use-browser-location";

/** Changes the address's query, with no new entry in the history. An empty value is left out. */
export function setParams(changes: Record<string, string>) {
  const all = { ...Object.fromEntries(new URLSearchParams(location.search)), ...changes };
  const query = String(new URLSearchParams(Object.entries(all).filter(([, value]) => value)));
  navigate(location.pathname + (query && `?${query}`), { replace: true });
}

/** Keeps the id of a list's top row in the address, and starts from that row. Each row has a data-id. */
export function usePlace() {
  const list = useRef<HTMLUListElement>(null);
  const rows = () => [...(list.current?.querySelectorAll<HTMLElement>("[data-id]") ?? [])];
  useEffect(() => {
    const at = new URLSearchParams(location.search).get("at");
    rows()
      .find((row) => row.dataset.id === at)
      ?.scrollIntoView();
    function remember() {
      const top = rows().findIndex((row) => row.getBoundingClientRect().bottom > 1);
      setParams({ at: (top > 0 && rows()[top]?.dataset.id) || "" });
    }
    let timer: number | undefined;
    const leaving = new AbortController();
    const rememberSoon = () => {
      clearTimeout(timer);
      timer = window.setTimeout(remember, 200);
    };
    addEventListener("scroll", rememberSoon, { signal: leaving.signal });
    list.current?.addEventListener("click", remember, { signal: leaving.signal });
    return () => {
      clearTimeout(timer);
      leaving.abort();
    };
  }, []);
  return list;
}
