// The page: the header and the alarms, above the view that the address names.

import Activities from "./activities/view.js";
import AlarmBar from "./alarms/bar.js";
import { useAddress } from "./core/address.js";
import { keepFocus } from "./core/focus.js";
import { html, render, useErrorBoundary, useLayoutEffect, useRef } from "./core/preact.js";
import { sentence } from "./core/words.js";
import Diary from "./diary/view.js";
import Live from "./live/view.js";
import { Confirm } from "./parts/confirm.js";
import { TopToasts } from "./parts/dialog.js";
import { Header, Troubles } from "./parts/header.js";
import Sort from "./sort/view.js";
import Teach from "./teach/view.js";

const VIEWS = { live: Live, teach: Teach, activities: Activities, sort: Sort, diary: Diary };

/** A fault in one part must not take the others with it, least of all the alarms. */
function Contained({ part: Part, name }) {
  const [error, retry] = useErrorBoundary((thrown) => reportError(thrown));
  if (!error) return html`<${Part} />`;
  return html`
    <div class="notice bad spread" role="alert">
      <p>${name} could not be shown: ${error.message}</p>
      <button type="button" onClick=${retry}>Try again</button>
    </div>
  `;
}

/** Tells the style sheets how much of the window the sticky top covers. */
function watchHeight(element) {
  const tell = () => document.documentElement.style.setProperty("--top", `${element.offsetHeight}px`);
  new ResizeObserver(tell).observe(element);
}

function Page() {
  const [address] = useAddress();
  const view = Object.hasOwn(VIEWS, address.view) ? address.view : "live";
  const top = useRef(null);
  useLayoutEffect(() => watchHeight(top.current), []);
  useLayoutEffect(() => void scrollTo(0, 0), [view]);
  return html`
    <div id="top" ref=${top}>
      <${Header} views=${Object.keys(VIEWS)} current=${view} />
      <section id="troubles" aria-label="State of the service"><${Troubles} /></section>
      <${Contained} part=${AlarmBar} name="The alarms" />
    </div>
    <main id="view" tabindex="-1">
      <h1 class="visually-hidden">${sentence(view)}</h1>
      <${Contained} key=${view} part=${VIEWS[view]} name="This view" />
    </main>
    <${Confirm} />
    <${TopToasts} />
  `;
}

render(html`<${Page} />`, document.getElementById("console"));
keepFocus();
