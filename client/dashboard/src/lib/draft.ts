import { useState } from "react";

const prefix = "patchlane.draft.";

/** What someone has put into a form and not yet sent. It lasts as long as the tab. One with no name keeps nothing. */
export class Draft {
  constructor(private name?: string) {}

  read<T>(field: string): T | undefined {
    const saved = this.name && sessionStorage.getItem(`${prefix}${this.name}/${field}`);
    return saved ? (JSON.parse(saved) as T) : undefined;
  }

  /** Returns false if the browser has no room for the value. */
  write(field: string, value: unknown): boolean {
    try {
      if (this.name) sessionStorage.setItem(`${prefix}${this.name}/${field}`, JSON.stringify(value));
      return true;
    } catch {
      return false;
    }
  }

  discard() {
    if (this.name) discardDrafts(`${this.name}/`);
  }
}

export function discardDrafts(start = "") {
  for (const key of Object.keys(sessionStorage)) if (key.startsWith(prefix + start)) sessionStorage.removeItem(key);
}

/** State that starts from a draft, and is saved to it. */
export function useDrafted<T>(draft: Draft, field: string, initial: T) {
  const [value, setValue] = useState(() => draft.read<T>(field) ?? initial);
  function save(next: T) {
    setValue(next);
    return draft.write(field, next);
  }
  return [value, save] as const;
}
