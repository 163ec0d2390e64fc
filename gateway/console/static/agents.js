// The list of agents, beside the one that is being edited.
import { agentPage } from "./agent.js";
import { api, showError } from "./api.js";
import { boxPage } from "./box.js";
import { fill, h, refill } from "./dom.js";
import { Draft } from "./draft.js";
import { to } from "./format.js";

export async function agents({ name = "default", box, field }) {
  const [side, detail] = [h("div"), h("div")];
  const page = h(".split", side, detail);

  async function list() {
    const listing = await api("GET", "agents");
    refill(side, sidebar(listing.agents, box ? null : name));
    return listing;
  }

  async function draw(note) {
    const around = { note, reopen: (note) => redraw(note).catch(showError), saved: () => list().catch(showError) };
    const listing = await list();
    fill(detail, await (box ? boxPage(around) : agentPage(name, listing, around)));
  }

  async function redraw(note) {
    const wasOpen = page.querySelector("details")?.open;
    await draw(note);
    page.querySelector("details")?.toggleAttribute("open", wasOpen);
    page.querySelector(".savebar .primary").focus({ preventScroll: true });
  }

  await draw();
  const wanted = [...page.querySelectorAll("[data-field]")].find((each) => each.dataset.field === field);
  wanted?.classList.add("wanted");
  wanted?.closest("details")?.setAttribute("open", "");
  return page;
}

function sidebar(all, chosen) {
  const link = (query, isCurrent, ...content) =>
    h("a", { href: to("agents", query), "aria-current": isCurrent && "page" }, content);
  const input = h("input", {
    "aria-label": "Name of a new agent",
    placeholder: "New agent",
    required: true,
    autocomplete: "off",
  });
  const fault = h("p.fault", { role: "alert" });

  async function onsubmit(event) {
    event.preventDefault();
    const name = input.value.trim().toLowerCase();
    try {
      if (!all.some((each) => each.name === name)) await api("POST", "agents", { name, values: {}, dry_run: true });
      location.hash = to("agents", { name });
    } catch (error) {
      fill(fault, error.message);
    }
  }

  return h(
    "nav.sidebar",
    { "aria-label": "Agents" },
    h(
      ".links",
      link({ box: "1" }, chosen === null, "The whole box"),
      all.map(({ name, leakWarning }) =>
        link(
          { name },
          name === chosen,
          h("bdi", name),
          name !== chosen && Draft.isDirty(`agent ${name}`) && h("span.tag.plain", "unsaved"),
          leakWarning && h("span.tag.warn", "can leak"),
        ),
      ),
    ),
    h("form", { onsubmit }, h(".inline", input, h("button.plain", { "aria-label": "Add agent" }, "Add")), fault),
  );
}
