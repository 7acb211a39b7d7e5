import { type ReactNode, useId } from "react";
import { visible } from "../lib/format";

interface CardProps {
  title: string;
  /** A few words or a control beside the title. */
  aside?: ReactNode;
  className?: string;
  children: ReactNode;
}

export function Card({ title, aside, className = "", children }: CardProps) {
  const id = useId();
  return (
    <section className={`card ${className}`} aria-labelledby={id}>
      <header>
        <h2 id={id}>{title}</h2>
        {aside && <div className="aside">{aside}</div>}
      </header>
      {children}
    </section>
  );
}

export function PageHeading({ title, lead, children }: { title: string; lead?: string; children?: ReactNode }) {
  return (
    <header className="page-heading">
      <title>{`${title} · Patchlane`}</title>
      <div>
        <h1>{title}</h1>
        {lead && <p className="muted">{lead}</p>}
      </div>
      {children && <div className="actions">{children}</div>}
    </header>
  );
}

/** Names and values. A row with no value is left out. */
export function Facts({ rows }: { rows: Record<string, ReactNode> }) {
  return (
    <dl className="facts">
      {Object.entries(rows).map(
        ([name, value]) =>
          Boolean(value) && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

export const Digest = ({ value }: { value: string }) => (
  <code className="digest" title={value}>
    {value.slice(0, 12)}
  </code>
);

export const Output = ({ text }: { text: string }) => (
  <pre className="output" tabIndex={0}>
    {visible(text)}
  </pre>
);

/** Text as it was written, but for `code` in backticks, which is set in a fixed width. */
export function Prose({ text }: { text?: string }) {
  if (!text) return null;
  const parts = visible(text.trim()).split(/`([^`\n]+)`/);
  return <p className="prose">{parts.map((part, i) => (i % 2 ? <code key={i}>{part}</code> : part))}</p>;
}

export function Disclosure({ summary, children }: { summary: ReactNode; children: ReactNode }) {
  return (
    <details>
      <summary>{summary}</summary>
      {children}
    </details>
  );
}

/** Columns whose title starts with ">" hold numbers. A narrow screen scrolls the table sideways. */
export function Table({ name, columns, children }: { name: string; columns: string[]; children: ReactNode }) {
  return (
    <div className="table-scroll" role="group" aria-label={name} tabIndex={0}>
      <table>
        <thead>
          <tr>
            {columns.map((column) => (
              <th key={column} scope="col" className={column.startsWith(">") ? "numeric" : undefined}>
                {column.replace(/^>/, "")}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}
