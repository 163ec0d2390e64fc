// Unsaved edits to one section of the settings, by dotted key. They outlast a visit to another page.

const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
const drafts = new Map();

addEventListener("beforeunload", (event) => {
  if ([...drafts.values()].some((draft) => draft.isDirty)) event.preventDefault();
});

export class Draft {
  edits = new Map();
  onChange = () => {};

  /** A draft with edits keeps the revision that they were made on, so that the daemon can refuse a stale one. */
  static of(id, saved) {
    if (!drafts.get(id)?.isDirty) drafts.set(id, Object.assign(new Draft(), { saved }));
    return drafts.get(id);
  }

  get isDirty() {
    return this.edits.size > 0;
  }

  get(key) {
    return this.edits.has(key) ? this.edits.get(key) : this.saved.values[key];
  }

  /** `undefined` removes the key. */
  set(key, value) {
    if (same(value, this.saved.values[key])) this.edits.delete(key);
    else this.edits.set(key, value);
    this.onChange();
  }

  /** As the daemon takes them, with `extra` edits on top. */
  changes(extra = {}) {
    const all = Object.entries({ ...Object.fromEntries(this.edits), ...extra });
    return {
      values: Object.fromEntries(all.filter(([, value]) => value !== undefined)),
      unset: all.filter(([, value]) => value === undefined).map(([key]) => key),
    };
  }

  /** The keys in which `theirs` differs from the version that was edited. */
  changedIn(theirs) {
    const keys = new Set([...Object.keys(theirs.values), ...Object.keys(this.saved.values)]);
    return [...keys].filter((key) => !same(theirs.values[key], this.saved.values[key]));
  }

  /** Moves the edits on to `theirs`. In a list that both changed, what either added or removed holds. */
  rebase(theirs) {
    for (const [key, mine] of this.edits) {
      const [before, now] = [this.saved.values[key], theirs.values[key]];
      if (key === "tools" || ![mine, before, now].some(Array.isArray)) continue;
      const kept = (now ?? []).filter((entry) => mine?.includes(entry) || !before?.includes(entry));
      this.edits.set(key, [...new Set([...kept, ...(mine ?? []).filter((entry) => !before?.includes(entry))])]);
    }
    this.saved = theirs;
  }
}
