// Every taught name with its meter. One of them may be open, with its sensitivity and its examples.

import { useAddress } from "../core/address.js";
import { html, useEffect, useState } from "../core/preact.js";
import { useLive, useQuery } from "../core/service.js";
import { useSteady } from "../core/steady.js";
import { count, hueOf } from "../core/words.js";
import { Details } from "./details.js";
import { highest, Meter } from "./meter.js";

function useVisible() {
  const [visible, setVisible] = useState(!document.hidden);
  useEffect(() => {
    const follow = () => setVisible(!document.hidden);
    document.addEventListener("visibilitychange", follow);
    return () => document.removeEventListener("visibilitychange", follow);
  }, []);
  return visible;
}

export function Names({ choice, recording, starts }) {
  const [address, go] = useAddress();
  const frames = useLive((live) => live.frames);
  const clusters = useQuery("clusters");
  const named = clusters.data?.clusters.filter(({ name }) => name !== null);
  const steady = useSteady(named, { reset: address.name });
  const { person, whom, people } = choice;
  const looking = useVisible() && whom && named?.length; // asking is what makes the service measure
  const { data, stale } = useQuery(looking ? "meters" : null, person ? whom : {}, { every: 200, keep: false });
  const meters = looking && !stale ? data : undefined;
  const whose = person ?? (people.length === 1 ? people[0] : null);

  return html`
    <section class="card stack teach-names" aria-labelledby="teach-names-title" tabindex="-1">
      <div class="spread">
        <h2 id="teach-names-title">Try the names</h2>
        <span role="status">${meters?.learning && html`<span class="chip">Learning…</span>`}</span>
        ${steady.waiting > 0 && html`<button type="button" onClick=${steady.show}>Show ${steady.waiting} new</button>`}
      </div>
      ${clusters.error && html`<p class="notice bad">${clusters.error.message}</p>`}
      ${named?.length === 0 && html`<p class="empty">Nothing has a name yet. Each name that you teach gets a meter here, which shows how near it is to starting.</p>`}
      ${named?.length > 0 && html`
        <p class="muted small">
          ${whom ? html`The last ten seconds of <bdi>${whose ? choice.titleFor(whose) : "everyone in view"}</bdi>.` : "The meters move while someone is in view."}
          ${" "}A name starts only above the dashed line.
        </p>
      `}
      <ul class=${clusters.stale ? "stale" : ""} ...${steady.props}>
        ${steady.items.map((cluster) => {
          const open = cluster.name === address.name;
          return html`
            <li key=${cluster.id} class="hued" style=${{ "--hue": hueOf(cluster.id) }}>
              <${Row} cluster=${cluster} meters=${meters} starts=${starts} open=${open} toggle=${() => go({ name: open ? null : cluster.name })} />
              ${open && html`<${Details} cluster=${cluster} canRecord=${frames && !recording.current} record=${() => recording.start(cluster.name)} />`}
            </li>
          `;
        })}
      </ul>
    </section>
  `;
}

function Row({ cluster: { id, name, examples }, meters, starts, open, toggle }) {
  const bodies = meters?.bodies ?? [];
  const levels = highest(bodies.flatMap(({ names }) => names.filter(({ cluster }) => cluster === id).map((own) => own.levels)));
  const episodes = bodies.flatMap(({ sensor, body, time }) =>
    starts
      .filter((each) => each.cluster === id && each.sensor === sensor && each.body === body && each.start <= time)
      .map(({ start, seconds }) => ({ ago: time - start, seconds })),
  );
  const spans = episodes.map(({ ago, seconds }) => [ago / meters.step, (ago - (seconds ?? ago)) / meters.step]);
  const started = episodes.some(({ seconds }) => seconds === null);
  return html`
    <div class="teach-name">
      <button type="button" class="quiet" aria-expanded=${open} onClick=${toggle}>
        <bdi>${name}</bdi> <span class="muted small">${count(examples, "example")}</span>
      </button>
      <${Meter} name=${name} levels=${levels} spans=${spans.filter(([, to]) => to < levels.length)} />
      <span class="teach-peak small">
        ${started ? html`<b class="chip good">Started</b>` : levels.length > 0 && `Peak ${Math.round(100 * Math.max(...levels))}%`}
      </span>
    </div>
  `;
}
