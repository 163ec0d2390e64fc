// Talks to the command that serves this page.
import { banner, fill, refill } from "./dom.js";

const SECRET = "webward.secret";
const ERROR_TITLES = { unauthorized: "Not signed in.", invalid_settings: "The settings are invalid." };
const trouble = document.querySelector("#trouble");

export async function api(method, path, fields = {}, bearer = localStorage.getItem(SECRET)) {
  const isRead = method === "GET";
  const query = new URLSearchParams(Object.entries(isRead ? fields : {}).filter(([, value]) => value || value === 0));
  let response;
  try {
    const headers = { Authorization: `Bearer ${bearer}` };
    response = await fetch(`/api/${path}?${query}`, { method, headers, body: isRead ? null : JSON.stringify(fields) });
  } catch {
    throw new Error("The console has ended. Run webward console again, and open its new link.");
  }
  const reply = await response.json().catch(() => ({ error: { message: `Refused: ${response.statusText}.` } }));
  if (!response.ok) throw Object.assign(new Error(), reply.error);
  return reply;
}

/** A token that was already used is not an error: this browser may hold the secret already. */
export async function signIn(token) {
  const reply = await api("POST", "session", {}, encodeURIComponent(token)).catch(() => null);
  if (reply) localStorage.setItem(SECRET, reply.secret);
}

export const showError = (error) =>
  refill(trouble, error && banner("bad", ERROR_TITLES[error.code] ?? "This page cannot be updated.", error.message));

/** Runs `work` now, and again `seconds` after each time, for as long as its page is open and in view. */
export function poll(signal, seconds, work) {
  const attempt = async () => {
    try {
      if (!document.hidden) await work().then(() => signal.aborted || fill(trouble));
    } catch (error) {
      if (!signal.aborted) showError(error);
    }
    setTimeout(() => signal.aborted || attempt(), seconds * 1000);
  };
  attempt();
}

/** Wraps `work` so that a call overtaken by a later one gets the later one's result, and never a stale one. */
export function latest(work) {
  let newest;
  return async (...values) => {
    newest = work(...values);
    let awaited;
    while (awaited !== newest) await Promise.allSettled([(awaited = newest)]);
    return awaited;
  };
}
