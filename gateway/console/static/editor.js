// What editing an agent and editing the box share: warnings that follow the draft, saving, and conflicts.
import { latest } from "./api.js";
import { ask, banner, button, fill, h, refill } from "./dom.js";

const CHECK_MS = 250;
const NOTES_SHOWN = 3;
const LEAK_CONSENT = "I accept that this agent could leak its data";

/**
 * `send(fields)` saves, or with `dry_run` only checks, and gives `{saved, warnings, leak}`. `reload()` gives the
 * section as it is saved now. `page.reopen(note)` draws the page afresh, and `page.saved()` only what is around it.
 */
export function editor({ draft, send, reload, page, sections, extra, onCheck, onChange }) {
  const [notes, outcome] = [h(".stack.tight"), h("div", { role: "alert" })];
  const state = h("span.quiet", { role: "status" });
  const dryRun = latest(() => send({ ...draft.changes(), dry_run: true }));
  let timer;
  let [isSaving, isSaveWanted] = [false, false];

  async function check() {
    const result = await dryRun().catch(() => null);
    if (!result) return;
    const more = result.warnings.length - NOTES_SHOWN;
    const texts = [...result.warnings.slice(0, NOTES_SHOWN), more > 0 && `For ${more} more, run: webward config check`];
    refill(
      notes,
      texts.filter(Boolean).map((text) => banner("info", "Note.", text)),
    );
    onCheck?.(result);
  }

  function showState(note) {
    fill(state, note ?? (draft.isDirty && "Unsaved changes"));
    undo.hidden = !draft.isDirty;
  }

  /** Resolves to whether it was saved. The form is not redrawn, so that edits made meanwhile are kept. */
  async function save(confirm) {
    const sent = new Map(draft.edits);
    try {
      const { saved } = await send({ ...draft.changes(), revision: draft.saved.revision, confirm });
      draft.markSaved(saved, sent);
      showState(draft.isDirty ? undefined : "Saved. It applies from the next call.");
      page.saved();
      check(); // Not awaited: the next save must not wait for the warnings.
      return true;
    } catch (error) {
      if (error.reason !== "unconfirmed") {
        await refuse("Not saved.", error);
        return false;
      }
      const question = { title: "Sensitive data could leave", text: error.leak, action: "Save anyway" };
      return (await ask({ ...question, consent: LEAK_CONSENT })) && save(true);
    }
  }

  async function refuse(title, error) {
    const isStale = ["conflict", "exists"].includes(error.reason) || error.code === "not_found";
    const theirs = isStale && (await reload().catch(() => null));
    const faults = error.faults?.map(({ key, problem }) => `${key}: ${problem}.`).join(" ");
    fill(outcome, banner("bad", title, theirs ? conflict(theirs) : faults || error.message));
  }

  function conflict(theirs) {
    const shown = (value) => (value === undefined ? "removed" : JSON.stringify(value).slice(0, 300));
    const change = (key) => h("li", h("code", key), `: ${shown(theirs.values[key])}`);
    const keep = () => (draft.rebase(theirs), page.reopen("Your edits are on top of theirs. Check, then save."));
    const action = !theirs.revision
      ? "removed this agent"
      : draft.saved.revision
        ? "changed these rules"
        : "added this agent";
    return [
      `Someone else ${action} while you were editing.`,
      theirs.revision && h("ul", draft.changedIn(theirs).map(change)),
      h(".actions", button("Discard my edits", discard), button("Keep my edits on top", keep)),
    ];
  }

  function discard() {
    draft.discard();
    page.reopen();
  }

  /** Adds what was typed into each list and not yet entered. False if something cannot be. */
  async function commit() {
    for (const field of form.querySelectorAll(".field")) if ((await field.commit?.()) === false) return false;
    return true;
  }

  async function submit() {
    fill(outcome);
    if (!(await commit())) return false;
    if (draft.isDirty || !draft.saved.revision) return save(undefined);
    showState("Nothing has changed.");
    return false;
  }

  /** Saves run one at a time, since each needs the revision from the last. A press during one is served after it. */
  async function onsubmit(event) {
    event.preventDefault();
    isSaveWanted = true;
    if (isSaving) return;
    isSaving = true;
    try {
      do isSaveWanted = false;
      while ((await submit()) && isSaveWanted && draft.isDirty);
    } finally {
      isSaving = false;
    }
  }

  const undo = button("Discard", discard);
  const bar = h(".savebar", outcome, h(".actions", extra, state, undo, h("button.primary", "Save")));
  const form = h("form.stack", { onsubmit, "aria-label": "Rules" }, notes, sections, bar);
  draft.onChange = () => {
    showState();
    onChange?.();
    clearTimeout(timer);
    timer = setTimeout(check, CHECK_MS);
  };
  showState(page.note);
  return { form, commit, refuse, ready: check() };
}

/** For `chips`: the lists in `edits`, as the daemon would store them. */
export const normaliser = (send) => async (edits) => {
  const { saved } = await send({ values: edits, unset: [], dry_run: true });
  return Object.fromEntries(Object.keys(edits).map((key) => [key, saved.values[key]]));
};
