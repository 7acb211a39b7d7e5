import type { Decision } from "@patchlane/client/incident";
import type { Question } from "@patchlane/client/verification";
import { CircleCheck, MessageCircleQuestion } from "lucide-react";
import { place, visible } from "../lib/format";
import { answeredBy, testName } from "../lib/review";
import { Card, Output, Prose } from "../ui/Card";

export function Questions({ questions, decision }: { questions: Question[]; decision?: Decision }) {
  if (questions.length === 0) return null;
  return (
    <Card title="Questions" className="proofs questions" aside="only a person can answer these">
      <ul>
        {questions.map((question) => {
          const by = answeredBy(question, decision);
          const Icon = by ? CircleCheck : MessageCircleQuestion;
          const where = place(question);
          return (
            <li key={question.name} className={by ? "good" : "warn"}>
              <Icon className="toned" />
              <b>{testName(question.name)}</b>
              <small className="toned">{by ? `accepted by ${by}` : "open"}</small>
              <Prose text={question.message} />
              {where && where !== question.name && <p className="prose">See {visible(where)}</p>}
              {question.evidence && <Output text={question.evidence} />}
            </li>
          );
        })}
      </ul>
    </Card>
  );
}

/** A box for each open question. The form cannot be sent until all are ticked. */
export function AcceptFields({ questions }: { questions: Question[] }) {
  if (questions.length === 0) return null;
  return (
    <div className="stack questions" role="group" aria-label="Questions to accept">
      {questions.map(({ name, message }, i) => (
        <label key={name} className="check">
          <input type="checkbox" name="accept" value={i} required />
          <span>
            <b>I accept {testName(name)}.</b> {visible(message)}
          </span>
        </label>
      ))}
    </div>
  );
}

export const readAccepted = (form: FormData, questions: Question[]) =>
  questions.filter((_, i) => form.getAll("accept").includes(String(i))).map(({ name }) => name);
