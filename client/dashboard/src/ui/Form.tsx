import { useMutation } from "@tanstack/react-query";
import { Info } from "lucide-react";
import {
  type ChangeEvent,
  cloneElement,
  createContext,
  type InputHTMLAttributes,
  type ReactElement,
  type ReactNode,
  type SubmitEvent,
  use,
  useId,
  useRef,
  useState,
} from "react";
import { Link } from "wouter";
import { errorInfo, type FieldError, fieldErrorOf } from "../api/errors";
import { useDraft } from "../api/session";
import { Draft } from "../lib/draft";
import { Notice, Problem } from "./States";

interface FormState {
  draft: Draft;
  pending: boolean;
  /** A refusal that is about one control, or else `problem` for any other. */
  wrong?: FieldError;
  problem?: ReactNode;
}

const FormContext = createContext<FormState>({ draft: new Draft(), pending: false });

export const useForm = () => use(FormContext);

export interface FormProps<T> {
  /** Names the draft. A form with none keeps nothing. */
  draft?: string;
  /** The request id stays the same until the form has been accepted, so sending it again does nothing twice. */
  send: (form: FormData, requestId: string) => Promise<T>;
  sent?: (answer: T) => void;
  className: string;
  children: ReactNode;
}

// crypto.randomUUID is missing on plain http.
const newRequestId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** A form that sends once however often it is submitted, keeps its draft, and marks the field that is wrong. */
export function Form<T>({ draft: name, send, sent, className, children }: FormProps<T>) {
  const draft = useDraft(name);
  const element = useRef<HTMLFormElement>(null);
  const sending = useRef(false);
  const [requestId, setRequestId] = useState(() => draft.read<string>("requestId") ?? newRequestId());
  const [wrong, setWrong] = useState<FieldError>();
  const mutation = useMutation({
    mutationFn: (form: FormData) => send(form, requestId),
    onSuccess(answer) {
      draft.discard();
      sent?.(answer);
    },
    onError(error) {
      sending.current = false;
      const found = fieldErrorOf(error);
      const control = found && element.current?.elements.namedItem(found.field);
      if (!(control instanceof HTMLElement)) return;
      setWrong(found);
      control.focus();
    },
  });
  function submit(event: SubmitEvent<HTMLFormElement>) {
    event.preventDefault();
    if (sending.current) return;
    sending.current = true;
    draft.write("requestId", requestId);
    setWrong(undefined);
    mutation.mutate(new FormData(event.currentTarget));
  }
  function renew() {
    setRequestId(newRequestId());
    mutation.reset();
  }
  const problem = mutation.error && !wrong && <Refusal error={mutation.error} renew={renew} />;
  return (
    <form ref={element} className={className} onSubmit={submit}>
      <FormContext value={{ draft, pending: mutation.isPending || mutation.isSuccess, wrong, problem }}>
        {children}
      </FormContext>
    </form>
  );
}

function Refusal({ error, renew }: { error: unknown; renew: () => void }) {
  const { metadata } = errorInfo(error);
  const made = ["incident", "benchmark"].find((kind) => metadata.has(`${kind}_id`));
  if (!made) return <Problem error={fieldErrorOf(error) ?? error} />;
  return (
    <Notice tone="warn" Icon={Info}>
      <p>
        This form was already received, before you changed it.{" "}
        <Link href={`/${made}s/${metadata.get(`${made}_id`)}`}>Open its {made}</Link>
      </p>
      <button type="button" onClick={renew}>
        Use the form for another {made}
      </button>
    </Notice>
  );
}

/** The button that sends a form, under any refusal that is about no one field. */
export function Submit({ disabled, children }: { disabled?: boolean; children: ReactNode }) {
  const { pending, problem } = useForm();
  return (
    <>
      {problem}
      <button className="primary" disabled={disabled} aria-busy={pending}>
        {children}
      </button>
    </>
  );
}

type Control = InputHTMLAttributes<HTMLInputElement>;

/** Labels a control. One that has no change handler of its own is kept in the form's draft. */
export function Field({ name, hint, children }: { name: string; hint?: string; children: ReactElement<Control> }) {
  const { draft, wrong } = useForm();
  const faultId = useId();
  const { name: field = "", onChange, defaultValue } = children.props;
  const fault = wrong?.field === field ? wrong.message : undefined;
  const [initial] = useState(() => (onChange ? undefined : draft.read<string>(field)) ?? defaultValue);
  const drafted = onChange
    ? {}
    : {
        defaultValue: initial,
        onChange: (event: ChangeEvent<HTMLInputElement>) => draft.write(field, event.target.value),
      };
  return (
    <div className="field">
      <label className="field">
        <span>{name}</span>
        {cloneElement(children, { ...drafted, "aria-invalid": Boolean(fault), "aria-describedby": fault && faultId })}
        {hint && <small>{hint}</small>}
      </label>
      {fault && (
        <p id={faultId} className="toned bad" role="alert">
          {fault}
        </p>
      )}
    </div>
  );
}

export const CommentField = () => (
  <Field name="Comment (optional)">
    <textarea name="comment" rows={2} maxLength={4000} />
  </Field>
);
