// The list of agents, beside the one that is being edited.
import { agentPage } from "./agent.js";
import { api, showTrouble } from "./api.js";
import { boxPage } from "./box.js";
import { fill, h } from "./dom.js";
import { to } from "./format.js";

export async function agents({ name = "default", box, field }) {
  const page = h(".split");

  async function draw(note) {
    const listing = await api("GET", "agents");
    const reopen = (note) => redraw(note).catch(showTrouble);
    const detail = await (box ? boxPage(reopen, note) : agentPage(name, listing, reopen, note));
    fill(page, sidebar(listing.agents, box ? null : name), h("div", detail));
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
        link({ name }, name === chosen, h("bdi", name), leakWarning && h("span.tag.warn", "can leak")),
      ),
    ),
    h("form", { onsubmit }, h(".inline", input, h("button.plain", { "aria-label": "Add agent" }, "Add")), fault),
  );
}
