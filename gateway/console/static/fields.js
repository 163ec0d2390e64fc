// Inputs that are bound to a draft. `data-field` is the name by which a refusal's link finds one.
import { button, fill, h, newId } from "./dom.js";
import { count } from "./format.js";

const CHIPS_SHOWN = 200;

export const field = (key, label, hint, make) => {
  const [id, hintId] = [newId(), newId()];
  const control = make({ id, "aria-describedby": hint && hintId });
  return h(
    ".field",
    { "data-field": key },
    h("label", { for: id }, label),
    control,
    hint && h("p.hint", { id: hintId }, hint),
  );
};

export function toggle(key, label, hint, isOn, onChange) {
  const onchange = (event) => onChange(event.target.checked);
  const element = field(key, label, hint, (ids) =>
    h("input", { ...ids, type: "checkbox", role: "switch", checked: isOn, onchange }),
  );
  element.classList.add("toggle");
  return element;
}

export const flag = (draft, key, label, hint) =>
  toggle(key, label, hint, Boolean(draft.get(key)), (isOn) =>
    draft.set(key, isOn || (draft.saved.values[key] === false ? false : undefined)),
  );

/** Blank inherits, and "none" is no limit. Anything else that is no number goes to the daemon, which says why not. */
export function number(draft, key, label, placeholder) {
  const read = (text) => {
    if (/^(none|null|unlimited)$/i.test(text)) return null;
    return /^(\d+|\d{1,3}(,\d{3})+)$/.test(text) ? Number(text.replaceAll(",", "")) : text || undefined;
  };
  const value = draft.get(key) === null ? "none" : draft.get(key);
  const oninput = (event) => draft.set(key, read(event.target.value.trim()));
  return field(key, label, null, (ids) => h("input", { ...ids, value, placeholder, autocomplete: "off", oninput }));
}

/**
 * An editable list of chips. `read(values)` returns its entries, from the draft if no values are given.
 * `write(entries)` returns the edits that store those entries. `normalise(edits)` asks the daemon how it would store
 * them, and rejects if they are invalid.
 */
export function chips({
  key,
  label,
  hint,
  placeholder,
  draft,
  read,
  write,
  normalise,
  isSigned,
  separator = /[\s,;]+/,
  whenEmpty,
}) {
  const list = h("ul.chips", { "aria-label": label });
  const fault = h("p.fault", { role: "alert" });
  const notice = h("div");
  const finder = h("input", { type: "search", "aria-label": `Find in ${label}`, oninput: show });
  let input;
  const nameOf = (entry) => (isSigned ? entry.slice(1) : entry);
  let adding = Promise.resolve(true);

  function store(edits) {
    for (const [name, entries] of Object.entries(edits)) {
      draft.set(name, entries.length || draft.saved.values[name]?.length === 0 ? [...new Set(entries)] : undefined);
    }
    show();
  }

  function show() {
    const entries = read();
    const hidden = entries.length - CHIPS_SHOWN;
    finder.hidden = hidden <= 0;
    finder.placeholder = `Find among ${count(entries.length)}`;
    const sought = hidden > 0 ? finder.value.trim().toLowerCase() : "";
    const shown = entries.filter((entry) => entry.includes(sought)).slice(-CHIPS_SHOWN);
    shown.sort((a, b) => (isSigned ? a.slice(1).localeCompare(b.slice(1)) : 0));
    fill(list, shown.map(chip));
    fill(notice, whenEmpty?.(entries));
  }

  function chip(entry) {
    const [name, isIn] = [nameOf(entry), entry[0] === "+"];
    const flip = () => {
      store(write(read().map((each) => (each === entry ? (isIn ? "-" : "+") + name : each))));
      [...list.children].find((item) => item.dataset.name === name).firstChild.focus();
    };
    const remove = () => {
      store(write(read().filter((each) => each !== entry)));
      input.focus();
    };
    const state = isIn ? "Include" : "Exclude";
    return h(
      "li",
      { "data-name": name },
      isSigned &&
        button(state, flip, isIn ? "good" : "bad", {
          "aria-label": `${state} ${name}`,
          title: `Switch to ${isIn ? "Exclude" : "Include"}`,
        }),
      h("bdi", name),
      button("×", remove, "remove", { "aria-label": `Remove ${name}` }),
    );
  }

  async function add() {
    const text = input.value;
    const typed = text
      .replace(/(^|[\s,;])([+-])\s+/g, "$1$2")
      .split(separator)
      .filter(Boolean)
      .map((each) => (!isSigned || /^[+-]/.test(each) ? each : `+${each}`));
    fill(fault);
    if (!typed.length) return true;
    try {
      const added = read(await normalise(write(typed)));
      const named = new Set(added.map(nameOf)); // Typed again with the other sign, a domain changes sides.
      store(write([...read().filter((entry) => !named.has(nameOf(entry))), ...added]));
    } catch (error) {
      fill(fault, error.faults?.map(({ problem }) => `${problem}.`).join(" ") || error.message);
      element.closest("details")?.setAttribute("open", "");
      input.focus();
      return false;
    }
    if (input.value.startsWith(text)) input.value = input.value.slice(text.length);
    remember();
    return true;
  }

  function remember() {
    draft.typed.set(key, input.value);
    draft.onChange();
  }

  const commit = () => (adding = adding.then(add));
  const onkeydown = (event) => event.key === "Enter" && (event.preventDefault(), commit());
  const element = field(key, label, hint, (ids) => {
    input = h("input", {
      ...ids,
      placeholder,
      autocomplete: "off",
      spellcheck: "false",
      "data-start": true,
      onkeydown,
      value: draft.typed.get(key),
      oninput: remember,
    });
    return [
      h(".inline", input, button("Add", commit, "plain", { "aria-label": `Add to ${label}` })),
      fault,
      notice,
      finder,
      list,
    ];
  });
  show();
  return Object.assign(element, { commit });
}
