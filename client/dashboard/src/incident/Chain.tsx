import {
  ProofKind as Kind,
  ProofStatus as Status,
  type ReplayReport,
  type Reproduction,
  type TestCounts,
  type Verification,
} from "@patchlane/client/verification";
import type { ReactNode } from "react";
import { count, number, took } from "../lib/format";
import { testName } from "../lib/review";
import { Card, Digest, Disclosure, Output, Table } from "../ui/Card";
import { proofLook } from "./Proofs";

/** Red, green, red again, over the hashes of the trees that were run; then every other measure. */
export function Chain({ verification, reproduction }: { verification: Verification; reproduction?: Reproduction }) {
  const { hashes, suite, heldOut } = verification;
  const links = [
    { kind: Kind.RED, tree: "Base", reading: "Red", hash: hashes?.before },
    { kind: Kind.GREEN, tree: "Patched", reading: "Green", hash: hashes?.after },
    { kind: Kind.RED_AGAIN, tree: "Reverted", reading: "Red again", hash: hashes?.afterRevert },
  ];
  const restored = Boolean(hashes?.before) && hashes?.before === hashes?.afterRevert;
  const rows = comparisons(verification);
  return (
    <Card
      title="Before and after"
      className="chain"
      aside={verification.duration && `judged in ${took(verification.duration)}`}
    >
      <div className="body">
        <ol className="links" aria-label="The reproducer on each tree">
          {links.map(({ kind, tree, reading, hash }) => {
            const status = verification.proofs.find((proof) => proof.kind === kind)?.status ?? Status.NOT_RUN;
            const look = proofLook(status);
            const held = status === Status.HELD;
            const text = held ? reading : status === Status.FAILED ? `Not ${reading.toLowerCase()}` : look.text;
            return (
              <li key={kind} className={held && kind !== Kind.GREEN ? "bad" : look.tone} data-seen={held}>
                <small>{tree}</small>
                <b>{text}</b>
                {hash && <Digest value={hash} />}
              </li>
            );
          })}
        </ol>
        {restored && (
          <p className="loop">
            <span>Same tree, byte for byte</span>
          </p>
        )}
      </div>
      {rows.length > 0 && (
        <Table name="Measures before and after" columns={["Measure", ">Before", ">After"]}>
          {rows.map(([name, before, after]) => (
            <tr key={name}>
              <th scope="row">{name}</th>
              <td className="numeric">{before ?? notMeasured}</td>
              <td className="numeric">{after ?? notMeasured}</td>
            </tr>
          ))}
        </Table>
      )}
      <Names title="had to pass and did not" names={[...(suite?.broken ?? []), ...(heldOut?.broken ?? [])]} />
      <Names title="already failing, so not blamed" names={suite?.alreadyFailing} />
      <Names title="flaky, so not blamed" names={suite?.flaky} />
      <Names title="skipped" names={suite?.skipped} />
      {reproduction?.wallSha256 && (
        <p className="footnote">
          {count(reproduction.wallFiles, "file")} that judge the patch, frozen before it existed:{" "}
          <Digest value={reproduction.wallSha256} />
        </p>
      )}
    </Card>
  );
}

const notMeasured = <span className="muted">not measured</span>;
const judged = (good: boolean, text: string) => <b className={good ? "toned good" : "toned bad"}>{text}</b>;
const share = (part: number, whole: number) => `${number(part)} of ${number(whole)}`;

function comparisons({ replay, suite, heldOut }: Verification) {
  const rows: [string, ReactNode, ReactNode][] = [];
  function compare<T>(name: string, pair: { before?: T; after?: T } | undefined, cell: (side: T) => ReactNode) {
    if (pair?.before || pair?.after)
      rows.push([name, pair.before && cell(pair.before), pair.after && cell(pair.after)]);
  }
  const passing = ({ passed, failed }: TestCounts) => judged(failed === 0, share(passed, passed + failed));
  compare("Attacks that succeed", replay, (r: ReplayReport) =>
    judged(r.attacksSucceeded === 0, share(r.attacksSucceeded, r.attacks)),
  );
  compare("Legitimate requests refused", replay, (r: ReplayReport) =>
    judged(r.legitimateRefused === 0, share(r.legitimateRefused, r.legitimate)),
  );
  compare("Tests that pass", suite, passing);
  compare("Held-out tests that pass", heldOut, passing);
  for (const { name } of replay?.after?.invariants ?? []) {
    compare(name, replay, (r: ReplayReport) => {
      const invariant = r.invariants.find((other) => other.name === name);
      return (
        invariant && <span title={invariant.detail}>{judged(invariant.held, invariant.held ? "holds" : "broken")}</span>
      );
    });
  }
  return rows;
}

function Names({ title, names = [] }: { title: string; names?: string[] }) {
  if (names.length === 0) return null;
  return (
    <Disclosure summary={`${count(names.length, "test")} ${title}`}>
      <Output text={names.map(testName).join("\n")} />
    </Disclosure>
  );
}
