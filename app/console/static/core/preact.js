// Preact and its hooks, with htm's `html` templates in place of JSX. A value in a template is only ever text.

import htm from "htm";
import { h } from "preact";

export * from "preact";
export * from "preact/hooks";
export const html = htm.bind(h);
