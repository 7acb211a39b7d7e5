import type { Flag } from "@patchlane/client/verification";
import { place } from "./format";

export type DiffRow =
  | { kind: "file"; path: string }
  | { kind: "flag"; flag: Flag }
  | { kind: "note" | "hunk"; text: string }
  | { kind: "added" | "removed" | "context"; text: string; path: string; before?: number; after?: number };

/**
 * Numbers a git diff's lines and puts each flag under the line that it concerns. A line that it does not
 * understand becomes a note, so the reviewer sees all that will be applied.
 */
export function diffRows(diff: string, flags: readonly Flag[]): DiffRow[] {
  const unplaced = new Map<string, Flag[]>();
  for (const flag of flags) unplaced.set(place(flag), [...(unplaced.get(place(flag)) ?? []), flag]);
  const rows: DiffRow[] = [];
  const addFlags = (at: string) => {
    for (const flag of unplaced.get(at) ?? []) rows.push({ kind: "flag", flag });
    unplaced.delete(at);
  };
  let path = "";
  let inHunk = false;
  let [before, after] = [0, 0];
  for (const line of diff.replace(/\n$/, "").split("\n")) {
    const hunk = /^@@ -(\d+)(?:,\d+)? \+(\d+)/.exec(line);
    const text = line.slice(1);
    if (line.startsWith("diff --git ")) {
      [path, inHunk] = [headerPath(line.slice("diff --git ".length)), false];
      rows.push({ kind: "file", path });
      addFlags(path);
    } else if (hunk) {
      [before, after, inHunk] = [Number(hunk[1]), Number(hunk[2]), true];
      rows.push({ kind: "hunk", text: line });
    } else if (inHunk && line.startsWith("-")) {
      rows.push({ kind: "removed", text, path, before: before++ });
    } else if (inHunk && line.startsWith("+")) {
      rows.push({ kind: "added", text, path, after });
      addFlags(place({ path, line: after++ }));
    } else if (inHunk && line.startsWith(" ")) {
      rows.push({ kind: "context", text, path, before: before++, after });
      addFlags(place({ path, line: after++ }));
    } else if (inHunk || !/^(index |--- |\+\+\+ )/.test(line)) {
      rows.push({ kind: "note", text: line });
    }
  }
  return [...[...unplaced.values()].flat().map((flag) => ({ kind: "flag" as const, flag })), ...rows];
}

/** The server writes no renames, so both halves of "a/PATH b/PATH" are one path, which git may have quoted. */
function headerPath(names: string): string {
  const name = names.slice(Math.ceil(names.length / 2));
  if (!name.startsWith('"')) return name.slice("b/".length);
  const bytes = name.slice('"b/'.length, -1).replace(/\\([0-7]{3}|["\\])|%/g, (match, escaped?: string) => {
    return escaped?.length === 3
      ? `%${parseInt(escaped, 8).toString(16).padStart(2, "0")}`
      : encodeURIComponent(escaped ?? match);
  });
  try {
    return decodeURIComponent(bytes);
  } catch {
    return name;
  }
}
