// The audit, newest first, as it is written.
import { api, poll, showError } from "./api.js";
import { choice, select } from "./controls.js";
import { button, fill, h, heading, oneAtATime, row, table } from "./dom.js";
import { TOOLS, clock, count, day, dollars, to } from "./format.js";

const COLUMNS = ["Time", "Agent", "Tool", "Target", "Outcome"];
const DECISIONS = { allowed: ["Allowed", "good"], denied: ["Refused", "bad"], failed: ["Failed", "warn"] };
const CACHED = { hit: "from cache", merged: "shared a call", revalidated: "revalidated", stale: "stale copy" };
const AGENT_RULE = /^agents\.(.+?)\.(tools|domains|allowCredentials|tokenSha256|socket|(?:budget|fetchContent)\.\w+)$/;
const PAGE = 100;
const MOST_ROWS = 2000;

export async function activity({ agent, decision, tool, text }, signal) {
  const filter = { agent, decision, tool, text };
  const [past, { agents }] = await Promise.all([
    api("GET", "history", { step: 86400, steps: 31 }),
    api("GET", "agents").catch(() => ({ agents: [] })), // The audit can be read while the settings are invalid.
  ]);
  const configured = agents.map(({ name }) => name);
  const names = [
    ...new Set([...configured, ...past.totals.map((each) => each.agent), ...(agent ? [agent] : [])]),
  ].sort();
  const body = h("tbody");
  const empty = h("p.empty", { hidden: true }, "No calls match. New ones appear here as they are made.");
  const live = h("input", { type: "checkbox", role: "switch", checked: true });
  const render = (rows) => rows.reverse().map((each) => entry(each, configured));
  const seq = (element) => element?.dataset.seq;
  let version = 0;

  /** The rows, or null if the filter changed while they were being fetched. */
  async function read(range) {
    const asked = version;
    const { rows } = await api("GET", "activity", { ...filter, ...range, limit: PAGE });
    return asked === version ? rows : null;
  }

  async function showLatest() {
    version++;
    const rows = await read({});
    if (!rows) return;
    version++;
    fill(body, render(rows));
    older.hidden = rows.length < PAGE;
    empty.hidden = rows.length > 0;
  }

  async function catchUp() {
    const rows = live.checked ? await read({ after: seq(body.firstChild) ?? 0 }) : null;
    if (!rows?.length) return;
    if (rows.length === PAGE || body.childElementCount > MOST_ROWS) return showLatest();
    body.prepend(...render(rows));
    empty.hidden = true;
  }

  async function showOlder() {
    const rows = await read({ before: seq(body.lastChild) });
    if (!rows) return;
    body.append(...render(rows));
    older.hidden = rows.length < PAGE;
  }

  const older = button(
    "Show older",
    oneAtATime(() => showOlder().catch(showError)),
  );
  const narrow = (key) => (value) => {
    filter[key] = value;
    history.replaceState(null, "", to("activity", filter));
    showLatest().catch(showError);
  };
  await showLatest();
  poll(signal, 1, catchUp);
  return [
    heading("Activity", h("label.live", "Live", live)),
    h(
      ".filters",
      { role: "search" },
      choice(
        "Outcome",
        [["", "All"], ...Object.entries(DECISIONS).map(([key, [label]]) => [key, label])],
        decision ?? "",
        narrow("decision"),
      ),
      select(
        { "aria-label": "Agent" },
        [["", "Every agent"], ...names.map((name) => [name, name])],
        agent,
        narrow("agent"),
      ),
      select({ "aria-label": "Tool" }, [["", "Every tool"], ...Object.entries(TOOLS)], tool, narrow("tool")),
      h("input", {
        type: "search",
        "aria-label": "Find",
        placeholder: "Find a URL, query, rule or run",
        value: text,
        oninput: (event) => narrow("text")(event.target.value),
      }),
    ),
    h(".card", table("audit", COLUMNS, body), empty, older),
  ];
}

function entry(each, configured) {
  const [outcome, kind] = DECISIONS[each.decision];
  const isToday = new Date(each.at * 1000).toDateString() === new Date().toDateString();
  const facts = each.code
    ? [each.code]
    : [CACHED[each.cache], each.provider, each.cost && dollars(each.cost), `${count(Math.round(each.ms))} ms`];
  const link = editorOf(each, configured);
  return row(
    COLUMNS,
    [
      h("time.quiet", !isToday && `${day(each.at)} `, clock(each.at, "medium")),
      h("bdi", { title: each.run && `Run ${each.run}` }, each.agent),
      Object.hasOwn(TOOLS, each.tool) ? TOOLS[each.tool] : h("bdi", each.tool),
      [
        h("bdi.target", each.target ?? "–"),
        each.rule &&
          h(
            "p.rule",
            h("code", each.rule),
            link && h("a", { href: link, "aria-label": `Edit rule ${each.rule}` }, "Edit rule"),
          ),
      ],
      h(".outcome", h(`span.tag.${kind}`, outcome), h("span.quiet", facts.filter(Boolean).join(" · "))),
    ],
    { "data-seq": each.seq },
  );
}

/** The guard itself has no switch. What an operator can edit is the agent's list of local hosts. */
function editorOf({ rule, agent, tool }, configured) {
  const setting = rule?.split(":")[0] ?? "";
  const [, name, field] = setting.match(AGENT_RULE) ?? [];
  if (name) return to("agents", { name, field });
  if (setting.startsWith("fetchContent.domainPolicy")) return to("agents", { box: "1", field: "domains" });
  if (setting.startsWith("budget.")) return to("agents", { box: "1", field: setting });
  if (setting !== "guard" && !setting.startsWith("a local page")) return null;
  if (tool === "crawl" || tool.startsWith("library_")) return null; // No agent's list applies to a crawl.
  return to("agents", { name: configured.includes(agent) ? agent : "default", field: "fetchContent.localHosts" });
}
