// What editing an agent and editing the box share: warnings that follow the draft, saving, and conflicts.
import { latest } from "./api.js";
import { ask, banner, button, fill, h, oneAtATime, refill } from "./dom.js";

const CHECK_MS = 250;

/**
 * `send(fields)` saves, or with `dry_run` only checks, and gives `{saved, warnings, leakWarning}`.
 * `reload()` gives the section as it is saved now, and `reopen(note)` draws the page afresh.
 */
export function editor({ draft, send, reload, reopen, note, isNew, sections, extra }) {
  const [warnings, outcome] = [h(".stack.tight"), h("div", { role: "alert" })];
  const state = h("span.quiet", { role: "status" }, note);
  const dryRun = latest(() => send({ ...draft.changes(), dry_run: true }));
  let timer;

  async function check() {
    const { leakWarning, warnings: all } = await dryRun().catch(() => ({}));
    if (!all) return;
    const others = all.filter((text) => text !== leakWarning).map((text) => banner("info", "Note.", text));
    refill(warnings, leakWarning && banner("warn", "Sensitive data could leave.", leakWarning), others);
  }

  async function save(confirm) {
    try {
      await send({ ...draft.changes(), revision: draft.saved.revision, confirm });
      draft.edits.clear();
      reopen("Saved. It applies from the next call.");
    } catch (error) {
      if (error.reason === "unconfirmed") {
        const question = { title: "Sensitive data could leave", text: error.warning, action: "Save anyway" };
        if (await ask({ ...question, pledge: "I accept that this agent could leak its data" })) await save(true);
      } else {
        const theirs = error.reason === "conflict" && (await reload().catch(() => null));
        fill(outcome, theirs ? conflict(theirs) : banner("bad", "Not saved.", error.message));
      }
    }
  }

  function conflict(theirs) {
    const shown = (value) => (value === undefined ? "removed" : JSON.stringify(value).slice(0, 300));
    const keep = () => (draft.rebase(theirs), reopen("Your edits are on top of theirs. Check, then save."));
    return banner(
      "bad",
      "Not saved.",
      "Someone else changed these rules while you were editing:",
      h(
        "ul",
        draft.changedIn(theirs).map((key) => h("li", h("code", key), `: ${shown(theirs.values[key])}`)),
      ),
      h(".actions", button("Discard my edits", discard), button("Keep my edits on top", keep)),
    );
  }

  function discard() {
    draft.edits.clear();
    reopen();
  }

  const onsubmit = oneAtATime(async () => {
    fill(outcome);
    for (const field of form.querySelectorAll(".field")) if ((await field.commit?.()) === false) return;
    if (draft.isDirty || isNew) await save(undefined);
    else fill(state, "Nothing has changed.");
  });
  const undo = button("Discard", discard, "plain", { hidden: !draft.isDirty });
  const bar = h(".savebar", outcome, h(".actions", extra, state, undo, h("button.primary", "Save")));
  const form = h("form.stack", { onsubmit, "aria-label": "Rules" }, warnings, sections, bar);
  draft.onChange = () => {
    fill(state, draft.isDirty && "Unsaved changes");
    undo.hidden = !draft.isDirty;
    clearTimeout(timer);
    timer = setTimeout(check, CHECK_MS);
  };
  if (draft.isDirty && !note) fill(state, "Unsaved changes");
  return { form, ready: check() };
}

/** For `chips`: the lists in `edits`, as the daemon would store them. */
export const speller = (send) => async (edits) => {
  const { saved } = await send({ values: edits, unset: [], dry_run: true });
  return Object.fromEntries(Object.keys(edits).map((key) => [key, saved.values[key]]));
};
