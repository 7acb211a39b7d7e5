import { type ReactNode, type SubmitEvent, useEffect, useId, useRef } from "react";
import { useMutation } from "@tanstack/react-query";
import { field } from "../lib/format";
import { Problem } from "./States";

export function Field({ name, hint, children }: { name: string; hint?: string; children: ReactNode }) {
  return (
    <label className="field">
      <span>{name}</span>
      {children}
      {hint && <small>{hint}</small>}
    </label>
  );
}

/** A submit handler that, unlike a form action, keeps what was typed when the server refuses it. */
export const onSubmit = (send: (form: FormData) => void) => (event: SubmitEvent<HTMLFormElement>) => {
  event.preventDefault();
  send(new FormData(event.currentTarget));
};

export function EngineerField() {
  return (
    <Field name="Engineer">
      <select name="engineer">
        <option value="">The default</option>
        {["search", "history", "model", "droid", "external"].map((name) => (
          <option key={name}>{name}</option>
        ))}
      </select>
    </Field>
  );
}

export const readEngineers = (form: FormData) => [field(form, "engineer")].filter(Boolean);

export const CommentField = () => (
  <Field name="Comment (optional)">
    <textarea name="comment" rows={2} maxLength={4000} />
  </Field>
);

interface DialogProps {
  title: string;
  confirm: string;
  danger?: boolean;
  send: (form: FormData) => Promise<unknown>;
  close: () => void;
  children: ReactNode;
}

/** A modal form that sends once, however often it is submitted, and stays open to show a refusal. */
export function Dialog({ title, confirm, danger, send, close, children }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const sending = useRef(false);
  const titleId = useId();
  const mutation = useMutation({
    mutationFn: send,
    onSuccess: () => dialog.current?.close(),
    onError: () => (sending.current = false),
  });
  useEffect(() => dialog.current?.showModal(), []);
  function submit(form: FormData) {
    if (!sending.current) mutation.mutate(form);
    sending.current = true;
  }
  return (
    <dialog ref={dialog} onClose={close} aria-labelledby={titleId}>
      <form className="stack" onSubmit={onSubmit(submit)}>
        <h2 id={titleId}>{title}</h2>
        {children}
        <Problem error={mutation.error} />
        <div className="actions end">
          <button type="button" onClick={() => dialog.current?.close()}>
            Back
          </button>
          <button className={danger ? "danger" : "primary"} aria-busy={mutation.isPending}>
            {confirm}
          </button>
        </div>
      </form>
    </dialog>
  );
}
