import { html } from "../core/preact.js";

/** The page that the address asks for, from 1, whatever was typed there. */
export const pageOf = (text) => Math.min(Math.max(1, Number.parseInt(text) || 1), 1e6);

export const lastPage = (total, size) => Math.max(1, Math.ceil(total / size));

/** Previous and Next. At either end the button stays, so that it keeps the focus. */
export function Pager({ label, page, pages, onTurn }) {
  if (pages < 2) return null;
  const button = (to, key, text) => {
    const off = to < 1 || to > pages;
    return html`<button aria-disabled=${off} data-key=${key} onClick=${() => off || onTurn(to)}>${text}</button>`;
  };
  return html`<nav class="pager" aria-label=${label}>
    ${button(page - 1, "[", "Previous")}
    <span class="muted" role="status">${page} of ${pages}</span>
    ${button(page + 1, "]", "Next")}
  </nav>`;
}
