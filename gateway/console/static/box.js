// The rules that bind every agent.
import { DOMAIN_LIST } from "./agent.js";
import { api } from "./api.js";
import { banner, card, h } from "./dom.js";
import { Draft } from "./draft.js";
import { editor, normaliser } from "./editor.js";
import { chips, number } from "./fields.js";
import { count } from "./format.js";

const LISTS = Object.entries({ "+": "fetchContent.domainPolicy.allow", "-": "fetchContent.domainPolicy.deny" });
const LIMITS = {
  "budget.perRun": "Operations a run",
  "budget.perHour": "Operations an hour",
  "budget.searchesPerDay": "Searches a day",
};

export async function boxPage(page) {
  const reload = () => api("GET", "box");
  const box = await reload();
  const draft = Draft.of("box", box);

  async function send(fields) {
    const saved = await api("PATCH", "box", fields);
    return { saved, warnings: saved.warnings };
  }

  const domains = chips({
    ...{ ...DOMAIN_LIST, key: "domains", draft, normalise: normaliser(send) },
    read: (values) =>
      LISTS.flatMap(([sign, key]) => ((values ? values[key] : draft.get(key)) ?? []).map((name) => sign + name)),
    write: (entries) =>
      Object.fromEntries(
        LISTS.map(([sign, key]) => [key, entries.filter((entry) => entry[0] === sign).map((entry) => entry.slice(1))]),
      ),
    whenEmpty: (entries) =>
      !entries.length && banner("info", "An empty list means unrestricted.", "Only each agent’s own list binds it."),
  });
  const limits = Object.entries(LIMITS).map(([key, label]) =>
    number(draft, key, label, `Default: ${count(box.inherited[key])}`),
  );
  const sections = [
    card("Domains for fetches", domains),
    card("Budget", h(".columns", limits), h("p.hint", "Type “none” for no limit.")),
  ];
  const { form, ready } = editor({ draft, send, reload, page, sections });
  await ready;
  return [h(".title", h("h1", "The whole box"), h("p.quiet", "These rules bind every agent.")), h(".workbench", form)];
}
