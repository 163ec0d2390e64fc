// What is left, what was done, and what each agent may touch.
import { api, latest } from "./api.js";
import { bars, meter, swatch } from "./charts.js";
import { choice } from "./controls.js";
import { banner, card, h, heading, refill, row, table } from "./dom.js";
import { OWN_NAMES, clock, count, counted, day, dollars, size, sum, to } from "./format.js";
import { poll, showError } from "./health.js";
import { reachTags } from "./reach.js";

const SPANS = {
  hour: { label: "Hour", step: 120, steps: 30 },
  day: { label: "Day", step: 3600, steps: 24 },
  week: { label: "Week", step: 6 * 3600, steps: 28 },
  month: { label: "Month", step: 86400, steps: 30 },
};
const COLUMNS = ["Agent", "May touch", "Calls", "Refused", "From cache", "Search spend", "Own budget left"];
const DOWNLOAD_COLUMNS = ["Agent", "Requests", "Bytes"];
const NOTHING = { calls: 0, denied: 0, operationsSaved: 0, cost: 0, searches: 0 };
const OTHERS = "var(--series-other)";
const ROWS_SHOWN = 150;

export async function overview(query, signal) {
  let span = Object.hasOwn(SPANS, query.span) ? query.span : "day";
  const body = h(".stack");
  const load = latest(() => {
    const { step, steps } = SPANS[span];
    const past = api("GET", "history", { step, steps, rolling: true });
    return Promise.all([api("GET", "status"), past, api("GET", "agents"), api("GET", "reach")]);
  });
  const expanded = new Set();
  let loaded;

  function mayTouch(agent, reach) {
    const toggle = () => (expanded.delete(agent.name) || expanded.add(agent.name), draw());
    return reach && reachTags(agent, reach, expanded.has(agent.name), toggle);
  }

  function draw() {
    const [status, past, { agents }, reach] = loaded;
    refill(
      body,
      render(status, past, agents, (agent) => mayTouch(agent, reach.agents[agent.name])),
    );
  }

  async function update() {
    loaded = await load();
    draw();
  }

  await update();
  poll(signal, 5, update);
  const labels = Object.entries(SPANS).map(([name, { label }]) => [name, label]);
  const choose = (name) => {
    history.replaceState(null, "", to("overview", { span: (span = name) }));
    update().catch(showError);
  };
  return [heading("Overview", choice("Time span", labels, span, choose)), body];
}

function render(status, past, agents, mayTouch) {
  // Configured agents come first, so that they keep their colours when an unknown name calls.
  const charted = past.periods.map((each) => each.agent).filter((name) => name !== null);
  const apart = [
    ...new Set([...agents.map(({ name }) => name).filter((name) => charted.includes(name)), ...charted.sort()]),
  ];
  const colourOf = (name) => (apart.includes(name) ? `var(--series-${apart.indexOf(name)})` : OTHERS);
  const total = (key) => sum(past.totals, key);
  const chart = (title, figure, note, key, format = count) =>
    card(title, h("p.figure", h("b", figure), note), bars(title, periods(past, key, colourOf), format));
  const share = (key) => `${Math.round((100 * total(key)) / (total("calls") || 1))}% of calls`;
  const exposed = agents.filter((agent) => agent.leakWarning);
  const searches = counted(total("searches"), "search", "searches");
  return [
    !total("calls") &&
      banner(
        "info",
        "No calls in this time.",
        "Connect an agent with ",
        h("code", "webward setup"),
        ", or ",
        h("a", { href: to("agents") }, "try a URL"),
        " to see what one would read.",
      ),
    exposed.length > 0 &&
      banner(
        "warn",
        "Sensitive data could leave.",
        "Review ",
        exposed.map(({ name }, index) => [index > 0 && ", ", h("a", { href: to("agents", { name }) }, name)]),
        ".",
      ),
    h(
      ".pair",
      budget("Operations left this hour", status.budget.perHour),
      budget("Searches left today", status.budget.searchesPerDay),
    ),
    h(
      ".charts",
      chart(
        "Calls",
        count(total("calls")),
        total("failed") > 0 && `of which ${count(total("failed"))} failed`,
        "calls",
      ),
      chart("Refusals", count(total("denied")), share("denied"), "denied"),
      chart(
        "Cache savings",
        count(total("operationsSaved")),
        total("saved") ? `operations, and ${dollars(total("saved"))}` : "operations",
        "operationsSaved",
      ),
      total("cost")
        ? chart("Search spend", dollars(total("cost")), `on ${searches}`, "cost", dollars)
        : chart("Search spend", count(total("searches")), "searches; no cost reported", "searches"),
    ),
    downloads(status.downloads),
    card("By agent", table("agents", COLUMNS, h("tbody", agentRows(status, past, agents, mayTouch, colourOf)))),
  ];
}

function downloads({ perHour, bytesPerHour, lastHour }) {
  const of = (used, limit, spell) => (limit === null ? spell(used) : `${spell(used)} of ${spell(limit)}`);
  const rows = Object.entries(lastHour).map(([agent, used]) =>
    row(DOWNLOAD_COLUMNS, [
      h("a", { href: to("activity", { agent, tool: "download" }) }, agent),
      of(used.count, perHour, count),
      of(used.bytes, bytesPerHour, size),
    ]),
  );
  return rows.length > 0 && card("Downloads in the last hour", table("downloads", DOWNLOAD_COLUMNS, h("tbody", rows)));
}

function budget(title, window) {
  const figure =
    window.limit === null
      ? [h("b", "No limit"), `${count(window.used)} used`]
      : [h("b", count(window.left)), `of ${count(window.limit)}`];
  return card(title, h("p.figure", figure), window.limit !== null && meter(title, window));
}

function periods({ since, step, steps, periods: rows }, key, colourOf) {
  const label = (at) => (step >= 86400 ? day(at) : step > 3600 ? `${day(at)} ${clock(at)}` : clock(at));
  return Array.from({ length: steps }, (_, index) => ({
    label: label(since + index * step),
    parts: rows
      .filter((each) => each.period === index)
      .map((each) => ({ name: each.agent ?? "Others", colour: colourOf(each.agent), value: each[key] })),
  }));
}

function agentRows(status, past, agents, mayTouch, colourOf) {
  const configured = new Map(agents.map((agent) => [agent.name, agent]));
  const totals = new Map(past.totals.map((each) => [each.agent, each]));
  return [...new Set([...totals.keys(), ...configured.keys()])]
    .filter((name, index) => index < ROWS_SHOWN || configured.has(name))
    .map((name) => {
      const [agent, did] = [configured.get(name), totals.get(name) ?? NOTHING];
      const logged = (number, decision) =>
        number ? h("a", { href: to("activity", { agent: name, decision }) }, count(number)) : "0";
      const limited = Object.entries(agent ? (status.agentBudgets[name] ?? {}) : {}).filter(
        ([, { limit }]) => limit !== null,
      );
      return row(COLUMNS, [
        h(".name", swatch(colourOf(name)), agent ? h("a", { href: to("agents", { name }) }, name) : h("bdi", name)),
        agent ? mayTouch(agent) : h("span.quiet", OWN_NAMES.get(name) ?? "Not configured: has the rules of default"),
        logged(did.calls),
        logged(did.denied, "denied"),
        count(did.operationsSaved),
        did.cost ? dollars(did.cost) : did.searches ? counted(did.searches, "search", "searches") : "–",
        limited.length
          ? limited.map(([kind, window]) =>
              h(".own", `${count(window.left)} ${kind === "perHour" ? "this hour" : "today"}`, meter(kind, window)),
            )
          : "–",
      ]);
    });
}
