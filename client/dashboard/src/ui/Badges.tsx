import { Severity } from "@patchlane/client/finding";
import { IncidentState } from "@patchlane/client/incident";
import { Strength, Verdict } from "@patchlane/client/verification";
import {
  Ban,
  Check,
  CircleHelp,
  Clock,
  LoaderCircle,
  type LucideIcon,
  MessageCircleQuestion,
  ShieldAlert,
  ShieldCheck,
  X,
} from "lucide-react";
import type { ReactNode } from "react";
import { label } from "../lib/format";

/** "unsure" is for what is neither a pass nor a failure. */
export type Tone = "good" | "bad" | "warn" | "unsure" | "busy" | "plain";

export interface Look {
  tone: Tone;
  Icon: LucideIcon;
  text: string;
}

export function Badge({ tone, Icon, children }: { tone: Tone; Icon?: LucideIcon; children: ReactNode }) {
  return (
    <span className={`badge ${tone}`}>
      {Icon && <Icon />}
      {children}
    </span>
  );
}

const stateLooks: Partial<Record<IncidentState, [Tone, LucideIcon]>> = {
  [IncidentState.AWAITING_APPROVAL]: ["warn", Clock],
  [IncidentState.AWAITING_REPRODUCER]: ["warn", Clock],
  [IncidentState.RESOLVED]: ["good", Check],
  [IncidentState.DECLINED]: ["bad", X],
  [IncidentState.UNFIXED]: ["bad", X],
  [IncidentState.INCONCLUSIVE]: ["unsure", CircleHelp],
  [IncidentState.CANCELLED]: ["plain", Ban],
};

export function stateLook(state: IncidentState): Look {
  const [tone, Icon] = stateLooks[state] ?? ["busy", LoaderCircle];
  return { tone, Icon, text: label(IncidentState[state]) };
}

interface Judged {
  verdict: Verdict;
  strength: Strength;
}

/** The one way to name a verdict, so that its strength is always beside it. */
export function verdictLook({ verdict, strength }: Judged): Look {
  if (verdict === Verdict.REJECTED) return { tone: "bad", Icon: X, text: "Rejected" };
  if (verdict === Verdict.NEEDS_REVIEW) {
    const basis = strength === Strength.INDEPENDENT ? "independent" : "visible tests only";
    return { tone: "warn", Icon: MessageCircleQuestion, text: `Needs review · ${basis}` };
  }
  if (verdict !== Verdict.VERIFIED) return { tone: "unsure", Icon: CircleHelp, text: "Inconclusive" };
  if (strength === Strength.INDEPENDENT) return { tone: "good", Icon: ShieldCheck, text: "Verified · independent" };
  return { tone: "warn", Icon: ShieldAlert, text: "Verified · visible tests only" };
}

export function StateBadge({ state }: { state: IncidentState }) {
  const { text, ...look } = stateLook(state);
  return <Badge {...look}>{text}</Badge>;
}

export function VerdictLabel({ of }: { of?: Judged }) {
  if (!of?.verdict) return null;
  const { tone, Icon, text } = verdictLook(of);
  return (
    <span className={`with-icon toned ${tone}`}>
      <Icon />
      {text}
    </span>
  );
}

export const severities = [Severity.CRITICAL, Severity.HIGH, Severity.MEDIUM, Severity.LOW];

export function SeverityLabel({ severity }: { severity: Severity }) {
  const known = severity || Severity.MEDIUM;
  return (
    <span className="with-icon severity" data-level={known}>
      {label(Severity[known])}
    </span>
  );
}
