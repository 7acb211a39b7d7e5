import { create, fromJsonString } from "@bufbuild/protobuf";
import { type Reproducer, ReproducerSchema } from "@patchlane/client/reproducer";
import { useState } from "react";
import { field, lines } from "../lib/format";
import { Field } from "./Form";

const kinds = {
  tests: { name: "Tests that fail", hint: "One name a line.", example: "TestRefundIsCapped" },
  command: {
    name: "Command that crashes",
    hint: "A shell command that ends in a sanitizer report, a Go panic or a race report. It runs only in sandboxes.",
    example: "go run ./cmd/parse testdata/crash.bin",
  },
  json: {
    name: "Reproducer as JSON",
    hint: "A Reproducer of the contract, for an HTTP exchange, a hang or an intermittent bug.",
    example: '{"tests": {"names": ["TestClose"]}, "hang": true}',
  },
};
type Kind = keyof typeof kinds | "none";

export function ReproducerFields({ none, initial }: { none: string; initial: Kind }) {
  const [kind, setKind] = useState(initial);
  return (
    <>
      <Field name="Reproducer">
        <select name="kind" value={kind} onChange={(event) => setKind(event.target.value as Kind)}>
          {Object.entries(kinds).map(([value, { name }]) => (
            <option key={value} value={value}>
              {name}
            </option>
          ))}
          <option value="none">{none}</option>
        </select>
      </Field>
      {kind !== "none" && (
        <Field key={kind} name={kinds[kind].name} hint={kinds[kind].hint}>
          <textarea
            name="reproducer"
            className="mono"
            rows={3}
            required
            spellCheck={false}
            placeholder={kinds[kind].example}
          />
        </Field>
      )}
    </>
  );
}

export function readReproducer(form: FormData): Reproducer | undefined {
  const text = field(form, "reproducer");
  switch (field(form, "kind")) {
    case "tests":
      return create(ReproducerSchema, { kind: { case: "tests", value: { names: lines(text) } } });
    case "command":
      return create(ReproducerSchema, { kind: { case: "command", value: { run: ["sh", "-c", text] } } });
    case "json":
      return fromJsonString(ReproducerSchema, text);
  }
}
