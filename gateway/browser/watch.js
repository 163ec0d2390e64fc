// Runs in every frame before the page's own scripts. It tells the daemon what the page shows, and what it waits for.
(() => {
  // The sandbox has no network interface, and some apps would not even try to load.
  Object.defineProperty(Navigator.prototype, "onLine", { get: () => true });

  const timeouts = new Map();
  const intervals = new Map();
  const roots = [];
  let text = "";
  let hasChanged = true;

  const observer = new MutationObserver(() => (hasChanged = true));
  const observe = (root) => observer.observe(root, { subtree: true, childList: true, attributes: true, characterData: true });
  observe(document);

  const wrap = (owner, name, apply) => (owner[name] = new Proxy(owner[name], { apply }));
  wrap(Element.prototype, "attachShadow", (attach, host, options) => {
    const root = Reflect.apply(attach, host, options);
    roots.push(root);
    observe(root);
    return root;
  });
  wrap(window, "setTimeout", (set, _, [work, delay, ...rest]) => {
    const id = set(work, delay, ...rest);
    timeouts.set(id, { delay: +delay || 0, due: performance.now() + (+delay || 0) });
    return id;
  });
  wrap(window, "setInterval", (set, _, [work, delay, ...rest]) => {
    const id = set(work, delay, ...rest);
    intervals.set(id, +delay || 0);
    return id;
  });
  for (const name of ["clearTimeout", "clearInterval"]) {
    wrap(window, name, (clear, _, [id]) => {
      timeouts.delete(id);
      intervals.delete(id);
      clear(id);
    });
  }

  function look() {
    if (hasChanged) {
      // Digits are left out, so that a clock or a counter is no change.
      text = ((document.body?.innerText ?? "") + roots.map((root) => root.textContent).join("")).replace(/[\d\s]+/g, "");
      hasChanged = false;
    }
    for (const [id, { due }] of timeouts) if (due < performance.now() - 20) timeouts.delete(id);
    const seen = { text, timeouts: [...timeouts.values()].map((each) => each.delay), intervals: [...intervals.values()] };
    for (let index = 0; index < window.length; index++) {
      try {
        const framed = window[index][Symbol.for("webward.look")]();
        for (const key in seen) seen[key] = seen[key].concat(framed[key]);
      } catch {
        // A frame from another origin cannot be asked. Its requests are still waited for.
      }
    }
    return seen;
  }

  // Gives a digest of the text, and the milliseconds for which it must stay the same before the page counts as done.
  function verdict() {
    const { text, timeouts, intervals } = look();
    const isBare = text.length < 200 || (text.length < 2000 && /loading|pleasewait/i.test(text)) ||
      document.querySelector("[aria-busy=true]") !== null;
    const waits = [
      text.length < 20 ? 600 : 0,
      ...timeouts.filter((delay) => delay <= (isBare ? 10000 : 3000)).map((delay) => delay + Math.min(delay, 1000) + 50),
      ...intervals.filter((delay) => delay <= (isBare ? 3000 : 1000)).map((delay) => Math.max(1.5 * delay, isBare ? 3000 : 0)),
    ];
    let digest = 0;
    for (let at = 0; at < text.length; at++) digest = (digest * 31 + text.charCodeAt(at)) | 0;
    return { digest, isBare, isLoaded: document.readyState === "complete", wait: waits.reduce((a, b) => Math.max(a, b)) };
  }

  Object.defineProperty(window, Symbol.for("webward.look"), { value: look });
  Object.defineProperty(window, Symbol.for("webward.verdict"), { value: verdict });
})();
