import type { Flag } from "@patchlane/client/verification";
import { FileCode, Flag as FlagIcon } from "lucide-react";
import { normalizeTokens, Prism } from "prism-react-renderer";
import { memo, useMemo } from "react";
import { type DiffRow, diffRows } from "../lib/diff";
import { count, place, visible } from "../lib/format";
import { LongList, shortList } from "../ui/LongList";

export function Diff({ diff, flags }: { diff: string; flags?: Flag[] }) {
  const rows = useMemo(() => diffRows(diff, flags ?? []), [diff, flags]);
  return (
    <>
      {rows.length > shortList && (
        <p className="footnote">This diff has {count(rows.length, "row")}. Scroll within it to read them all.</p>
      )}
      <LongList name="Diff" className="diff" items={rows} rowHeight={21}>
        {(row) => <Row row={row} />}
      </LongList>
    </>
  );
}

const signs = { added: "+", removed: "−", context: " " };

const Row = memo(function Row({ row }: { row: DiffRow }) {
  switch (row.kind) {
    case "file":
      return (
        <div className="diff-file with-icon">
          <FileCode /> {visible(row.path)}
        </div>
      );
    case "flag":
      return (
        <div className="diff-flag warn" role="note">
          <FlagIcon />
          <span>
            <b>{row.flag.kind.replaceAll("-", " ")}</b> {visible(row.flag.message)}{" "}
            <small>{visible(place(row.flag))}</small>
          </span>
        </div>
      );
    case "hunk":
    case "note":
      return <div className={`diff-${row.kind}`}>{visible(row.text)}</div>;
    default:
      return (
        <div className={`diff-line ${row.kind}`}>
          <span className="gutter before">{row.before}</span>
          <span className="gutter">{row.after}</span>
          <span className="sign">{signs[row.kind]}</span>
          <code>{highlight(visible(row.text), row.path)}</code>
        </div>
      );
  }
});

const grammarNames: Record<string, string> = {
  rs: "rust",
  h: "c",
  cc: "cpp",
  hpp: "cpp",
  java: "clike",
  cs: "clike",
  mjs: "js",
  cjs: "js",
};
/** A grammar's patterns can take more than linear time on a long line. */
const longestHighlighted = 400;

function highlight(line: string, path: string) {
  const extension = path.slice(path.lastIndexOf(".") + 1);
  const grammar = Prism.languages[Object.hasOwn(grammarNames, extension) ? grammarNames[extension]! : extension];
  if (typeof grammar !== "object" || line.length > longestHighlighted) return line;
  return normalizeTokens(Prism.tokenize(line, grammar))[0]?.map((token, i) => (
    <span key={i} data-token={token.types.at(-1)}>
      {token.empty ? "" : token.content}
    </span>
  ));
}
