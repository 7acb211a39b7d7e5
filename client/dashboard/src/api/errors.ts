import { BinaryReader } from "@bufbuild/protobuf/wire";
import { Code, ConnectError } from "@connectrpc/connect";
import { sentence } from "../lib/format";

export const hasCode = (error: unknown, ...codes: Code[]) => codes.includes(ConnectError.from(error).code);

/** Whether the server gave no answer of use. A failed fetch reaches us as Unknown. */
export const isOutage = (error: unknown) =>
  error instanceof ConnectError && hasCode(error, Code.Unavailable, Code.Unknown, Code.DeadlineExceeded);

/** Reads a refusal's google.rpc.ErrorInfo, which the generated client does not have. */
export function errorInfo(error: unknown) {
  const detail = ConnectError.from(error).details.find((one) => "type" in one && one.type === "google.rpc.ErrorInfo");
  const fields = detail?.value instanceof Uint8Array ? fieldsOf(detail.value) : [];
  const entries = fields.filter(({ number }) => number === 3).map(({ bytes }) => fieldsOf(bytes));
  return {
    reason: textOf(fields, 1),
    metadata: new Map(entries.map((entry) => [textOf(entry, 1), textOf(entry, 2)])),
  };
}

/** Splits a message in which every field has a length. */
function fieldsOf(message: Uint8Array) {
  const fields = [];
  const reader = new BinaryReader(message);
  while (reader.pos < reader.len) fields.push({ number: reader.tag()[0], bytes: reader.bytes() });
  return fields;
}

const textOf = (fields: ReturnType<typeof fieldsOf>, wanted: number) =>
  new TextDecoder().decode(fields.find(({ number }) => number === wanted)?.bytes);

export function describeError(error: unknown): string {
  if (isOutage(error) && !errorInfo(error).reason) return "The server cannot be reached.";
  const message = ConnectError.from(error).rawMessage;
  // A message may start with the name of a field or a caller, which keeps its case.
  return /^(the|this|that|these|no|an?) /.test(message) ? sentence(message) : message;
}

/** What is wrong with one control of a form, which is named by `field`. */
export class FieldError extends Error {
  constructor(
    readonly field: string,
    message: string,
  ) {
    super(message);
  }
}

/** The start of a request's field path, the control that fills it, and what a person calls it. The first match applies. */
const controls = [
  ["target", "target", "The target’s name"],
  ["title", "title", "The title"],
  ["description", "description", "The description"],
  ["evidence", "evidence", "The evidence"],
  ["candidate_patch", "patch", "The patch"],
  ["reproducer.files", "files", "The attached files"],
  ["reproducer", "reproducer", "The reproducer"],
  ["engineers", "engineer", "The engineer"],
  ["guidance", "guidance", "The guidance"],
  ["comment", "comment", "The comment"],
] as const;

const controlsByReason: Partial<Record<string, string>> = {
  BAD_PATCH: "patch",
  BAD_TARGET: "target",
  UNKNOWN_TARGET: "target",
  WRONG_TARGET: "target",
  TARGET_UNREADABLE: "target",
  WRONG_ENGINEER: "engineer",
};

/** Finds the control that a refusal is about, and words it without the contract's names. */
export function fieldErrorOf(error: unknown): FieldError | undefined {
  if (error instanceof FieldError) return error;
  if (!(error instanceof ConnectError)) return;
  // As in "finding.evidence[0].text: must be at most 262144 bytes".
  const [, path = "", fault = ""] = /^(?:finding\.)?([\w.[\]]+):? (?:value )?(.*)$/s.exec(error.rawMessage) ?? [];
  const control = hasCode(error, Code.InvalidArgument) && controls.find(([start]) => path.startsWith(start));
  if (control) {
    const plain = fault.includes("regex pattern") ? "has a character that is not allowed" : fault;
    const joint = /^(must|may|has|is) /.test(plain) ? " " : ": ";
    return new FieldError(control[1], `${control[2]}${joint}${plain}.`);
  }
  const field = controlsByReason[errorInfo(error).reason];
  if (field) return new FieldError(field, sentence(error.rawMessage.replace("candidate patch", "patch")));
}
