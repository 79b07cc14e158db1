// Keeps the keyboard's place when the focused element is moved or removed.

/** The focus returns to the element, or else goes to its nearest remaining ancestor with a tabindex, or to <main>. */
export function keepFocus() {
  let path = [];
  document.addEventListener("focusin", (event) => (path = event.composedPath().filter((node) => node instanceof Element)));
  new MutationObserver((changes) => {
    if (document.activeElement !== document.body) return;
    if (!changes.some(({ removedNodes }) => [...removedNodes].some((node) => path.includes(node)))) return;
    const heirs = path.filter((node, depth) => depth === 0 || node.hasAttribute("tabindex"));
    for (const heir of [...heirs, document.querySelector("main")]) {
      heir.focus({ preventScroll: true });
      if (document.activeElement === heir) return;
    }
  }).observe(document.body, { childList: true, subtree: true });
}
