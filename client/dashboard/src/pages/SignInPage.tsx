import { useQuery } from "@tanstack/react-query";
import { TriangleAlert } from "lucide-react";
import { useLocation } from "wouter";
import { describeError, FieldError, isOutage } from "../api/errors";
import { signIn } from "../api/session";
import { field } from "../lib/format";
import { Disclosure } from "../ui/Card";
import { Field, Form, Submit } from "../ui/Form";
import { Loaded, Notice } from "../ui/States";

const refusals = new Map([
  ["NO_ROLE", "Your provider knows you, but your account has no role here. Ask an operator for one."],
  ["BAD_TOKEN", "Your provider gave no verified name for your account."],
  ["DENIED", "Your provider did not sign you in."],
  ["NOT_STARTED", "That sign-in took too long, or began in another browser. Try again."],
  ["IDENTITY_PROVIDER_DOWN", "The server cannot reach your provider. Its log has the cause."],
]);

/** Why the server sent the browser back from the provider with no session. */
function providerRefusal() {
  const reason = new URLSearchParams(location.hash.slice(1)).get("refused");
  return reason && (refusals.get(reason) ?? "Signing in through your provider failed. The server’s log has the cause.");
}

export function SignInPage({ problem }: { problem?: string }) {
  const [path] = useLocation();
  const provider = useQuery({
    queryKey: ["provider"],
    queryFn: async () => (await (await fetch("/auth/provider")).json()) as { configured: boolean },
  });
  const notice = providerRefusal() ?? problem;
  const to = path === "/signin" ? "/" : location.pathname + location.search;
  return (
    <div className="card sign-in stack">
      <title>Sign in · Patchlane</title>
      <div>
        <h1>Sign in</h1>
        <p className="muted">Incidents hold customers’ data and unfixed bugs, so only those signed in can read them.</p>
      </div>
      {notice && (
        <Notice tone="warn" Icon={TriangleAlert}>
          {notice}
        </Notice>
      )}
      <Loaded query={provider}>
        {({ configured }) =>
          configured ? (
            <>
              <a className="button primary" href={`/auth/login?${new URLSearchParams({ to })}`}>
                Sign in with your organisation
              </a>
              <Disclosure summary="Use a token instead">
                <TokenForm />
              </Disclosure>
            </>
          ) : (
            <TokenForm />
          )
        }
      </Loaded>
    </div>
  );
}

async function send(form: FormData) {
  try {
    await signIn(field(form, "token"), form.has("remember"));
  } catch (error) {
    throw isOutage(error) ? error : new FieldError("token", describeError(error));
  }
}

function TokenForm() {
  const [path, navigate] = useLocation();
  return (
    <Form className="stack" send={send} sent={() => path === "/signin" && navigate("/", { replace: true })}>
      <Field name="Token">
        <input name="token" type="password" className="mono" autoComplete="current-password" required autoFocus />
      </Field>
      <label className="check">
        <input type="checkbox" name="remember" /> Stay signed in on this browser
      </label>
      <Submit>Sign in</Submit>
      <p className="muted">
        No token yet? On the server, run
        <br />
        <code className="whole">patchlane token create NAME --role approver</code>
      </p>
    </Form>
  );
}
