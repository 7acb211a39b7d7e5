import { useVirtualizer } from "@tanstack/react-virtual";
import { type ReactNode, useLayoutEffect, useRef } from "react";

interface Props<T> {
  name: string;
  className: string;
  items: readonly T[];
  rowHeight: number;
  /** Keeps the newest row in view, until the reader scrolls away from it. */
  follow?: boolean;
  children: (item: T) => ReactNode;
}

/** Up to this length every row is in the page, where the browser's own search can find it. */
export const shortList = 300;

/** A scrolling list that, when long, renders only the rows near the view. */
export function LongList<T>({ name, className, items, rowHeight, follow, children }: Props<T>) {
  const scroller = useRef<HTMLDivElement>(null);
  const atEnd = useRef(true);
  const long = items.length > shortList;
  const list = useVirtualizer({
    enabled: long,
    count: items.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => rowHeight,
    overscan: 12,
  });
  useLayoutEffect(() => {
    if (follow && atEnd.current) scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
  }, [follow, items.length]);
  const near = list.getVirtualItems();
  return (
    <div
      ref={scroller}
      className={`long-list ${className}`}
      data-long={long}
      role="group"
      aria-label={name}
      tabIndex={0}
      onScroll={({ currentTarget: box }) => (atEnd.current = box.scrollHeight - box.scrollTop - box.clientHeight < 60)}
    >
      <div role="list" style={long ? { height: list.getTotalSize(), paddingTop: near[0]?.start } : undefined}>
        {(long ? near.map((row) => row.index) : [...items.keys()]).map((index) => (
          <div
            key={index}
            role="listitem"
            aria-setsize={items.length}
            aria-posinset={index + 1}
            data-index={index}
            ref={long ? list.measureElement : undefined}
          >
            {children(items[index]!)}
          </div>
        ))}
      </div>
    </div>
  );
}
