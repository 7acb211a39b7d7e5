import { create, fromJsonString } from "@bufbuild/protobuf";
import { FileSchema, type Reproducer, ReproducerSchema } from "@patchlane/client/reproducer";
import { FieldError } from "../api/errors";
import { useDrafted } from "../lib/draft";
import { field, lines } from "../lib/format";
import { Attachments, readAttachments } from "./Attachments";
import { Field, useForm } from "./Form";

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
  const [kind, setKind] = useDrafted(useForm().draft, "kind", initial);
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
      {kind !== "none" && (
        <Attachments
          name="files"
          label="Test files (optional)"
          hint="Tests or inputs that the repository does not have yet. Give each its path there."
        />
      )}
    </>
  );
}

export function readReproducer(form: FormData): Reproducer | undefined {
  const kind = field(form, "kind") as Kind;
  if (kind === "none") return;
  const text = field(form, "reproducer");
  if (!text) throw new FieldError("reproducer", "This is blank. Fill it in, or choose another kind of reproducer.");
  const reproducer = parsers[kind](text);
  reproducer.files.push(...readAttachments(form, "files").map((file) => create(FileSchema, file)));
  return reproducer;
}

const parsers = {
  tests: (text: string) => create(ReproducerSchema, { kind: { case: "tests", value: { names: lines(text) } } }),
  command: (text: string) =>
    create(ReproducerSchema, { kind: { case: "command", value: { run: ["sh", "-c", text] } } }),
  json(text: string) {
    try {
      return fromJsonString(ReproducerSchema, text);
    } catch (error) {
      // As in "cannot decode message patchlane.v1.Reproducer from JSON: key "test" is unknown".
      const cause = (error as Error).message.replace(/^cannot decode .* from JSON: /, "");
      throw new FieldError("reproducer", `This is not a reproducer in JSON: ${cause}.`);
    }
  },
};
