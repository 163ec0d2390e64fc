// Tries a URL against an agent's rules as they stand in the form, and shows what it would read.
import { api } from "./api.js";
import { banner, fill, h, oneAtATime } from "./dom.js";

export function trial(name, draft, commit) {
  const input = h("input", {
    "aria-label": "URL to try",
    placeholder: "https://example.com/page",
    required: true,
    spellcheck: "false",
  });
  const [verdict, reading] = [h(".stack.tight", { role: "status" }), h("div")];
  const clear = () => [verdict, reading].forEach((part) => fill(part));
  const onsubmit = oneAtATime(async () => {
    if (!(await commit())) return;
    clear();
    fill(verdict, h("p.quiet", "Trying…"));
    try {
      const { allowed, onlyIfSeen, rule, error, text } = await api("POST", "preview", {
        name,
        url: input.value,
        ...draft.changes(),
      });
      const title = !allowed
        ? "Refused."
        : onlyIfSeen
          ? "Allowed only once it has been shown this link."
          : error
            ? "The rules allow it."
            : "Allowed.";
      fill(
        verdict,
        banner(
          !allowed ? "bad" : onlyIfSeen ? "warn" : "good",
          title,
          !allowed && error.message,
          h("p", "Rule: ", h("code", rule)),
        ),
        allowed && error && banner("bad", "The fetch failed.", `${error.message} (${error.code})`),
      );
      fill(
        reading,
        text && h("pre.reading", { tabindex: 0, role: "region", "aria-label": "What the agent would read" }, text),
      );
    } catch (error) {
      fill(verdict, banner("bad", "Not tried.", error.message));
    }
  });
  const form = h(
    "form.card.trial",
    { onsubmit, "aria-label": "Try a URL" },
    h("h2", "Try a URL"),
    h(".inline", input, h("button.plain", "Try")),
    h(
      "p.hint",
      "Applies the rules in this form, saved or not, and shows the text that the agent would get. It spends no budget.",
    ),
    verdict,
    reading,
  );
  return { form, clear };
}
