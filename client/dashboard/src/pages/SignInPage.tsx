import { useMutation } from "@tanstack/react-query";
import { TriangleAlert } from "lucide-react";
import { useLocation } from "wouter";
import { signIn } from "../api/session";
import { field } from "../lib/format";
import { Field, onSubmit } from "../ui/Form";
import { Notice, Problem } from "../ui/States";

export function SignInPage({ problem }: { problem?: string }) {
  const [path, navigate] = useLocation();
  const attempt = useMutation({
    mutationFn: (form: FormData) => signIn(field(form, "token"), form.has("remember")),
    onSuccess: () => path === "/signin" && navigate("/", { replace: true }),
  });
  return (
    <form className="card sign-in stack" onSubmit={onSubmit(attempt.mutate)}>
      <title>Sign in · Patchlane</title>
      <div>
        <h1>Sign in</h1>
        <p className="muted">Incidents hold customers’ data and unfixed bugs, so reading them takes a token.</p>
      </div>
      {problem && attempt.isIdle && (
        <Notice tone="warn" Icon={TriangleAlert}>
          {problem}
        </Notice>
      )}
      <Field name="Token">
        <input name="token" type="password" className="mono" autoComplete="current-password" required autoFocus />
      </Field>
      <label className="check">
        <input type="checkbox" name="remember" /> Stay signed in on this browser
      </label>
      <Problem error={attempt.error} />
      <button className="primary" aria-busy={attempt.isPending}>
        Sign in
      </button>
      <p className="muted">
        No token yet? On the server, run
        <br />
        <code className="whole">patchlane token create NAME --role approver</code>
      </p>
    </form>
  );
}
