import { base64Decode, base64Encode } from "@bufbuild/protobuf/wire";
import { X } from "lucide-react";
import { useState } from "react";
import { FieldError } from "../api/errors";
import { field } from "../lib/format";
import { Field, useForm } from "./Form";

interface Attachment {
  path: string;
  /** In base64. It is left out of a file that is too large to send, or that a draft had no room for. */
  content?: string;
  size: number;
}

/** The contract's limits on one file, in MiB. */
const limits = { patch: 8, files: 4 };
type Name = keyof typeof limits;

const isTooLarge = (name: Name, size: number) => size > limits[name] * 2 ** 20;

/** One patch, or a reproducer's files with the path that each is to have. They are kept in the draft. */
export function Attachments({ name, label, hint }: { name: Name; label: string; hint: string }) {
  const { draft } = useForm();
  const [files, setFiles] = useState(() => draft.read<Attachment[]>(name) ?? []);
  const many = name === "files";
  function keep(next: Attachment[]) {
    setFiles(next);
    const namesAlone = next.map(({ path, size }) => ({ path, size }));
    if (!draft.write(name, next)) draft.write(name, namesAlone);
  }
  async function add(input: HTMLInputElement) {
    const read = async (file: File) => ({
      path: file.name,
      size: file.size,
      content: isTooLarge(name, file.size) ? undefined : base64Encode(new Uint8Array(await file.arrayBuffer())),
    });
    const added = await Promise.all([...(input.files ?? [])].map(read));
    keep(many ? [...files.filter((old) => !added.some(({ path }) => path === old.path)), ...added] : added);
    input.value = "";
  }
  return (
    <div className="attachments">
      <Field name={label} hint={hint}>
        <input name={name} type="file" multiple={many} onChange={(event) => void add(event.target)} />
      </Field>
      <input type="hidden" name={`${name}-attached`} value={JSON.stringify(files)} />
      {files.map((file, i) => (
        <div key={i} className="attachment">
          {many ? (
            <input
              className="mono"
              aria-label={`Path of file ${i + 1} in the repository`}
              required
              value={file.path}
              onChange={(event) => keep(files.with(i, { ...file, path: event.target.value }))}
            />
          ) : (
            <code>{file.path}</code>
          )}
          <button
            type="button"
            className="quiet"
            aria-label={`Remove ${file.path}`}
            onClick={() => keep(files.toSpliced(i, 1))}
          >
            <X />
          </button>
        </div>
      ))}
    </div>
  );
}

export function readAttachments(form: FormData, name: Name) {
  // The control is emptied once its files have been read.
  const unread = form.get(name);
  if (unread instanceof File && unread.name) throw new FieldError(name, `${unread.name} has not been read yet.`);
  const files = JSON.parse(field(form, `${name}-attached`) || "[]") as Attachment[];
  return files.map(({ path, size, content }) => {
    if (isTooLarge(name, size)) throw new FieldError(name, `${path} is larger than the limit of ${limits[name]} MiB.`);
    if (content === undefined) throw new FieldError(name, `${path} was too large for the draft. Attach it again.`);
    if (name === "patch" && size === 0) throw new FieldError(name, `${path} is empty. Attach a diff, or remove it.`);
    return { path: path.trim(), content: base64Decode(content) };
  });
}
