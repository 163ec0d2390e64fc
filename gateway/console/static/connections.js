// The search providers and their keys. A key goes to the daemon, and never comes back.
import { api, showError } from "./api.js";
import { ask, banner, button, card, fill, h, heading, oneAtATime } from "./dom.js";
import { field } from "./fields.js";
import { count } from "./format.js";

export async function connections() {
  const [cards, adder] = [h(".pair"), h("div")];
  const outcome = h("div", { role: "status", tabindex: -1 });
  let revisions, titles;

  /** Runs a request, and says how it went. */
  async function report(work, waiting) {
    fill(outcome, h("p.quiet", waiting));
    try {
      fill(outcome, banner("good", await work()));
    } catch (error) {
      fill(outcome, banner("bad", "That did not work.", error.message));
      if (["exists", "conflict"].includes(error.reason)) await api("GET", "connections").then(draw, showError);
    }
    if (document.activeElement === document.body) outcome.focus();
  }

  const test = (name, key) =>
    report(async () => {
      const { ms } = await api("POST", `connections/${name}/test`, { key });
      return `${titles[name]} answered in ${count(Math.round(ms))} ms.${key ? " The key is not saved yet." : ""}`;
    }, `Trying ${titles[name]}…`);

  const save = (name, key) =>
    report(async () => {
      draw(await api("POST", "connections", { name, key }));
      return `The key for ${titles[name]} works, and is saved.`;
    }, `Trying ${titles[name]}…`);

  async function remove(name) {
    const question = {
      title: `Remove the key for ${titles[name]}?`,
      text: "It cannot be shown or brought back.",
      action: "Remove",
    };
    if (!(await ask(question))) return;
    await report(async () => {
      draw(await api("DELETE", `connections/${name}`, { revision: revisions[name] }));
      return `The key for ${titles[name]} is removed.`;
    }, "Removing…");
  }

  function provider({ name, keySource, keyless }, order) {
    const place = order.includes(name)
      ? (["Asked first.", "Asked if the first fails."][order.indexOf(name)] ?? "Asked if those before it fail.")
      : "Not asked: list it in webSearch.providers to use it.";
    const isUsable = keySource || keyless;
    return card(
      titles[name],
      h(
        "p.tags",
        h(keySource ? "span.tag.good" : "span.tag.plain", keySource ? "Connected" : isUsable ? "Keyless" : "No key"),
      ),
      h(
        "p.quiet",
        keySource ? `Key from ${keySource}. ` : keyless && `${keyless[0].toUpperCase()}${keyless.slice(1)}. `,
        isUsable ? place : "Add a key to use it.",
      ),
      h(
        ".actions.start",
        isUsable &&
          button(
            "Test",
            oneAtATime(() => test(name)),
          ),
        keySource === "settings" && button("Remove", () => remove(name), "subtle"),
      ),
    );
  }

  function addForm(providers) {
    const free = providers.find((each) => !each.keySource);
    const option = ({ name, keySource }) =>
      h("option", { value: name, disabled: Boolean(keySource) }, titles[name], keySource && " (connected)");
    const which = h("select", providers.map(option));
    const key = h("input", { type: "password", autocomplete: "off", required: true, placeholder: "Paste the key" });
    const labelled = (label, control) => field(null, label, null, ({ id }) => Object.assign(control, { id }));
    return h(
      "form.card",
      { "aria-label": "Add a connection", onsubmit: oneAtATime(() => save(which.value, key.value)) },
      h("h2", "Add a connection"),
      h(
        "fieldset",
        { disabled: !free },
        h(".columns", labelled("Provider", which), labelled("API key", key)),
        h(
          "p.hint",
          free
            ? "Testing and saving each make one real search. A saved key is never shown again."
            : "Every provider is connected. To change a key, remove it first.",
        ),
        h(
          ".actions.start",
          button(
            "Test",
            oneAtATime(() => key.reportValidity() && test(which.value, key.value)),
          ),
          h("button.primary", "Save"),
        ),
      ),
    );
  }

  function draw({ providers, order, ...rest }) {
    revisions = rest.revisions;
    titles = Object.fromEntries(providers.map(({ name, title }) => [name, title]));
    fill(
      cards,
      providers.map((each) => provider(each, order)),
    );
    fill(adder, addForm(providers));
  }

  draw(await api("GET", "connections"));
  return [heading("Connections"), h(".stack.narrow", cards, adder, outcome)];
}
