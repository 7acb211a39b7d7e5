import { type Duration, durationMs, type Timestamp, timestampMs } from "@bufbuild/protobuf/wkt";
import type { Spend } from "@patchlane/client/engineering";
import type { Money, Transaction } from "@patchlane/client/finding";

export const number = (n: number | bigint) => n.toLocaleString("en-US");

export const count = (n: number | bigint, noun: string) => `${number(n)} ${noun}${Number(n) === 1 ? "" : "s"}`;

type Amount = Pick<Money, "currency" | "minorUnits" | "digits">;

/** Money stays an integer all the way to the page. */
export function money({ currency, minorUnits, digits }: Amount): string {
  const [sign, size] = minorUnits < 0n ? ["-", -minorUnits] : ["", minorUnits];
  const unit = 10n ** BigInt(digits);
  const written = number(size / unit) + (digits > 0 ? `.${String(size % unit).padStart(digits, "0")}` : "");
  return currency === "USD" ? `${sign}$${written}` : `${currency} ${sign}${written}`;
}

/** One sum for each currency: they are never added together. */
export const moneys = (totals: readonly Amount[]) => new Intl.ListFormat("en-GB").format(totals.map(money));

/** Takes the currency's decimal places from totals that count the transaction, as the browser's are not ISO 4217's. */
export function amountOf(transaction: Transaction, totals: readonly Amount[]): Amount {
  const currency = transaction.currency || "USD";
  const digits = totals.find((total) => total.currency === currency)?.digits ?? 2;
  return { currency, minorUnits: transaction.amountCents, digits };
}

/** What models cost. It is empty if none was asked. */
export function cost(spend?: Spend): string {
  if (!spend || spend.inputTokens + spend.outputTokens === 0n) return "";
  return spend.costUnknown ? "unknown" : `$${(Number(spend.costMicros) / 1e6).toFixed(4)}`;
}

export function elapsed(ms: number): string {
  if (ms < 1000) return `${Math.max(0, Math.floor(ms))} ms`;
  if (ms < 60_000) return `${(Math.floor(ms / 100) / 10).toFixed(1)} s`;
  const minutes = Math.floor(ms / 60_000);
  if (minutes < 60) return `${minutes} min ${Math.floor(ms / 1000) % 60} s`;
  const hours = Math.floor(minutes / 60);
  return hours < 48 ? `${hours} h ${minutes % 60} min` : count(Math.floor(hours / 24), "day");
}

export const took = (duration?: Duration) => (duration ? elapsed(durationMs(duration)) : "");

export const ms = (time?: Timestamp) => (time ? timestampMs(time) : 0);

const dateFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long" });

export const dateTime = (time?: Timestamp) => (time ? dateFormat.format(ms(time)) : "");

export function ago(time: Timestamp | undefined, now: number): string {
  const minutes = Math.floor((now - ms(time)) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} h ago` : `${Math.floor(minutes / 1440)} days ago`;
}

/** Turns AWAITING_APPROVAL or no_regressions into a label. */
export const label = (name = "unknown") => sentence(name.toLowerCase().replaceAll("_", " "));

export const sentence = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

export const place = ({ path, line }: { path: string; line: number }) => (line ? `${path}:${line}` : path);

export const lines = (text: string) =>
  text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);

/** Spells out the characters that would hide or reorder text. */
export const visible = (text: string) =>
  text
    .replace(/\r(?=\n|$)/g, "")
    .replace(/(?![\t\n])[\p{Cc}\p{Bidi_Control}\u200b\u2028\u2029\ufeff]/gu, (character) => {
      return `⟨U+${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}⟩`;
    });

/** Writes a command as a shell would take it. */
export const commandLine = (words: string[]) =>
  words.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(" ");

/** Reads a form's field. */
export function field(form: FormData, name: string): string {
  const value = form.get(name);
  return typeof value === "string" ? value.trim() : "";
}
