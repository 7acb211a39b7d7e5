import type { Decision } from "@patchlane/client/incident";
import { type Question, Verdict, type Verification } from "@patchlane/client/verification";
import { count, number, visible } from "./format";

/** Whether every proof held, so that the patch goes to a person. */
export const isReady = (verification?: { verdict: Verdict }) =>
  verification?.verdict === Verdict.VERIFIED || verification?.verdict === Verdict.NEEDS_REVIEW;

/** Who answered a question, in advance or with the decision. It is empty for an open one. */
export const answeredBy = (question: Question, decision?: Decision) =>
  decision?.accepted.includes(question.name) ? decision.caller : question.acceptedBy;

export const openQuestions = (verification?: Verification, decision?: Decision) =>
  verification?.questions.filter((question) => !answeredBy(question, decision)) ?? [];

/** Counts the tests that say nothing about a patch. It is empty if there are none. */
export function untested(tests?: { failedOnBothSides: number; skippedOnBothSides: number }): string {
  const { failedOnBothSides: failed = 0, skippedOnBothSides: skipped = 0 } = tests ?? {};
  if (failed && skipped) return `${count(failed, "test")} failed and ${number(skipped)} skipped on both sides`;
  if (failed) return `${count(failed, "test")} failed on both sides`;
  return skipped ? `${count(skipped, "test")} skipped on both sides` : "";
}

/** A test's id as people write it. One at the project's root needs no folder. */
export const testName = (id: string) => visible(id.replace(/^\.:/, ""));
