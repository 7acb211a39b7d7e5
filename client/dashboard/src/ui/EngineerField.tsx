import { useTargets } from "../api/resources";
import { field } from "../lib/format";
import { Field } from "./Form";

const theDefault = "*";

/** Offers the engineers that the server has. `last` is for a retry, which can keep those. */
export function EngineerField({ last }: { last?: string[] }) {
  const engineers = useTargets().data?.engineers;
  if (!engineers) return null;
  return (
    <Field name="Engineer">
      <select name="engineer">
        {last && <option value="">As before{last.join() !== "candidate" && ` (${last.join(", ")})`}</option>}
        <option value={theDefault}>The default</option>
        {engineers.map((name) => (
          <option key={name}>{name}</option>
        ))}
      </select>
    </Field>
  );
}

export const readEngineers = (form: FormData) =>
  [field(form, "engineer")].filter((name) => name && name !== theDefault);

export const readRetryEngineers = (form: FormData) => ({
  engineers: readEngineers(form),
  defaultEngineers: field(form, "engineer") === theDefault,
});
