// Turns what is typed or pasted into the entries of a list.

const BULLET = /^\s*(?:[-+*•◦▪‣·–—]|\d+[.)])\s+(?:\[[ xX]\]\s+)?/;
// A comma separates entries, but not within a URL's path unless another URL follows it.
const ENTRY = /(?:[^\s,;/]*\/\/)?[^\s,;/]+(?:\/\S*?(?=[,;]+[+-]?\w+:\/\/|\s|$))?/g;
const ADDRESS_RANGE = /^[\d.]+\/\d+$/;

/** Pasted text on one line, without its list markers. A dash is a sign only if the list has plus signs too. */
export function withoutBullets(text) {
  const lines = text
    .split(/[\r\n]+/)
    .flatMap((line) => (BULLET.test(line) ? line.split(/\s(?=[-+*•]\s+\S+\.\S)/) : line));
  const hasSigns = ["+", "-"].every((sign) => lines.some((line) => line.trimStart().startsWith(`${sign} `)));
  return lines.map((line) => (hasSigns ? line : line.replace(BULLET, ""))).join(" ");
}

const unwrapped = (text) => text.replace(/\[[^\]]*\]\((\S+)\)/g, "$1").replace(/["`<>]/g, "");

/** `part` is "host" or "hostname". What is no URL is left for the daemon to judge. */
function hostOf(entry, part) {
  if (!/[/:]/.test(entry) || ADDRESS_RANGE.test(entry)) return entry;
  const hasScheme = entry.includes("://");
  try {
    const url = new URL(hasScheme ? entry : `https://${entry}`);
    return hasScheme || part === "hostname" ? url[part] || entry : entry.split("/")[0];
  } catch {
    return entry;
  }
}

export const urls = (text) => unwrapped(text).split(/\s+/).filter(Boolean);

export const hosts = (text) => (unwrapped(text).match(ENTRY) ?? []).map((entry) => hostOf(entry, "host"));

export function signedDomains(text) {
  const joined = unwrapped(text).replace(/(^|[\s,;])([+-])\s+/g, "$1$2");
  return (joined.match(ENTRY) ?? []).map(
    (entry) => (entry[0] === "-" ? "-" : "+") + hostOf(entry.replace(/^[+-]/, ""), "hostname"),
  );
}
