import { TriangleAlert } from "lucide-react";
import { useEffect, useId, useRef } from "react";
import { Form, type FormProps, useForm } from "./Form";
import { Notice } from "./States";

interface Props extends Pick<FormProps<unknown>, "draft" | "send" | "children"> {
  title: string;
  confirm: string;
  danger?: boolean;
  /** Why it can no longer be sent. The dialog stays open to say so. */
  overtaken?: string;
  close: () => void;
}

/** A modal form. */
export function Dialog({ title, draft, send, close, children, ...footer }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useEffect(() => dialog.current?.showModal(), []);
  const leave = () => dialog.current?.close();
  return (
    <dialog ref={dialog} onClose={close} aria-labelledby={titleId}>
      <Form className="stack" draft={draft} send={send} sent={leave}>
        <h2 id={titleId}>{title}</h2>
        {children}
        <Footer {...footer} leave={leave} />
      </Form>
    </dialog>
  );
}

function Footer({
  confirm,
  danger,
  overtaken,
  leave,
}: Pick<Props, "confirm" | "danger" | "overtaken"> & { leave: () => void }) {
  const { pending, problem } = useForm();
  // What this form did itself can arrive before its answer.
  const tooLate = Boolean(overtaken) && !pending;
  return (
    <>
      {tooLate ? (
        <Notice tone="bad" Icon={TriangleAlert}>
          {overtaken}
        </Notice>
      ) : (
        problem
      )}
      <div className="actions end">
        <button type="button" onClick={leave}>
          Back
        </button>
        <button className={danger ? "danger" : "primary"} disabled={tooLate} aria-busy={pending}>
          {confirm}
        </button>
      </div>
    </>
  );
}
