// What the Sort view is made of: episodes, suggestions and piles. Each element has an `update` for newer data.

import { ago, colour, h, say } from "./dom.js";
import { loop } from "./figure.js";
import { reconcile, rove } from "./sort-list.js";

export const figure = (count) => count.toLocaleString("en");
export const counted = (count, noun) => `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;
export const kbd = (key) => h("kbd", { "aria-hidden": "true" }, key);
export const button = (props, ...children) => h("button", { type: "button", ...props }, ...children);

const percent = (share) => (share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);

export function dot(cluster) {
  const element = h("span", { class: "sort-dot" });
  element.style.background = colour(cluster);
  return element;
}

/** An episode with its likeliest groups. Its buttons have keys, so Tab passes them by. */
export function episodeCard({ id }, actions) {
  const words = h("p", { class: "sort-words" });
  const when = h("p", { class: "sort-when muted" });
  const likely = h("div", { class: "sort-likely" });
  const onclick = (event) => event.target.closest("button") || actions.select(id, event.shiftKey);
  const props = { class: "sort-episode", "data-episode": id, tabindex: "-1", onclick };
  const element = h("li", props, loop(id, { size: 104 }), words, when, likely);
  const choice = ({ cluster, name, confidence }, index) =>
    button(
      {
        class: confidence >= 0.5 ? "sure" : confidence < 0.05 ? "muted" : null,
        tabindex: "-1",
        title: `Place in ${name}`,
        onclick: () => actions.place(actions.along(id), cluster),
      },
      kbd(String(index + 1)),
      dot(cluster),
      h("span", { class: "sort-name" }, name),
      h("span", { class: "muted" }, percent(confidence)),
    );
  let shown;
  element.update = (card) => {
    element.card = card;
    say(words, card.description);
    words.title = card.description;
    say(when, `${card.seconds.toFixed(1)} s · ${ago(card.utc)}`);
    when.title = `Episode ${id}: body ${card.body}, seen by ${card.sensor}`;
    element.choices = card.likely.filter(({ cluster }) => card.state !== "placed" || cluster !== card.cluster);
    const next = JSON.stringify(element.choices);
    if (next === shown) return;
    shown = next;
    if (likely.contains(document.activeElement)) element.focus({ preventScroll: true });
    likely.replaceChildren(...element.choices.map(choice));
  };
  return element;
}

function suggestionCard({ id }, cluster, actions) {
  const sure = h("span", { class: "sort-sure muted" });
  const verdict = (label, key, sign, onclick) =>
    button(
      { class: `sort-${key}`, tabindex: "-1", "aria-label": label, title: `${label} (${key.toUpperCase()})`, onclick },
      sign,
    );
  const element = h(
    "li",
    { class: "sort-suggestion", "data-episode": id, "data-group": cluster, tabindex: "-1" },
    loop(id, { size: 76 }),
    sure,
    verdict("Accept", "y", "✓", () => actions.place([id], cluster)),
    verdict("Reject", "n", "✕", () => actions.reject([id], cluster)),
  );
  element.update = ({ description, confidence }) => {
    say(sure, percent(confidence));
    element.title = description;
    element.setAttribute("aria-label", `${description}, ${percent(confidence)} sure`);
  };
  return element;
}

/** A group: its newest example, fetched once the pile is in sight, and its suggestions. */
export function pile({ cluster }, actions) {
  const face = h("span", { class: "sort-face" });
  const name = h("strong", { class: "sort-name" });
  const size = h("span", { class: "muted" });
  const list = h("ul", { class: "sort-suggestions" });
  const caption = h("p", { class: "sort-caption muted" });
  const open = button(
    { class: "sort-open", title: "Show its examples", onclick: () => actions.show({ state: "placed", cluster }) },
    face,
    h("span", { class: "sort-title" }, name, size),
  );
  const here = button({ class: "sort-here", onclick: () => actions.place(actions.along(), cluster) }, "Place here");
  const accept = button(
    {
      class: "sort-accept quiet",
      title: "Place every episode that is at least 80% sure to belong here",
      onclick: () => actions.accept(cluster),
    },
    "Accept confident",
  );
  const head = h("div", { class: "sort-pile-head" }, open, accept, here);
  const element = h("li", { class: "sort-pile", "data-drop": cluster, tabindex: "-1" }, head, caption, list);
  element.style.setProperty("--group", colour(cluster));

  let examples, example;
  const sight = new IntersectionObserver(async (entries) => {
    if (!entries.at(-1).isIntersecting) return;
    sight.disconnect();
    const asked = examples;
    const id = await actions.exampleOf(cluster);
    if (asked !== examples || id === example) return;
    example = id;
    face.replaceChildren(...(id === undefined ? [] : [loop(id, { size: 48 })]));
  });
  element.update = (group) => {
    say(name, group.name);
    say(size, counted(group.examples, "example"));
    list.setAttribute("aria-label", `Suggestions for ${group.name}`);
    reconcile(
      list,
      group.episodes,
      (card) => card.id,
      (card) => suggestionCard(card, cluster, actions),
    );
    rove(list);
    accept.hidden = !group.episodes.some((card) => card.confidence >= actions.CONFIDENT);
    const none = group.examples ? "Nothing more to suggest." : "Place an episode here to get suggestions.";
    say(caption, group.episodes.length ? "Do these belong here?" : none);
    if (group.examples !== examples || example === undefined) sight.observe(element);
    examples = group.examples;
  };
  return element;
}

/** A dialog that asks for a group, old or new. `ask` calls back with its id, or with a new name. */
export function groupPicker() {
  let groups = [];
  let chosen;
  const title = h("h2", { id: "sort-picker-title" });
  const field = h("input", {
    type: "text",
    placeholder: "A group’s name, old or new",
    "aria-label": "Group name",
    autocomplete: "off",
    oninput: list,
  });
  const options = h("div", { class: "sort-options" });
  const submit = h("button", { type: "submit", class: "primary" });
  const onsubmit = (event) => {
    event.preventDefault();
    choose(field.value.trim());
  };
  const cancel = button({ class: "quiet", onclick: () => element.close() }, "Cancel");
  const form = h("form", { onsubmit }, title, field, options, h("div", { class: "sort-row" }, cancel, submit));
  const element = h("dialog", { class: "sort-picker card", "aria-labelledby": title.id }, form);

  function choose(group) {
    element.close();
    chosen(group);
  }

  function list() {
    const typed = field.value.trim().toLowerCase();
    const found = groups.filter(({ name }) => name.toLowerCase().includes(typed));
    const option = ({ cluster, name }) =>
      button({ onclick: () => choose(cluster) }, dot(cluster), h("span", { class: "sort-name" }, name));
    options.replaceChildren(...found.slice(0, 12).map(option));
    submit.disabled = !typed;
    submit.textContent = found.some(({ name }) => name.toLowerCase() === typed) ? "Place" : "Make a new group";
  }

  element.ask = (count, known, callback) => {
    [groups, chosen, field.value] = [known, callback, ""];
    title.textContent = `Place ${counted(count, "episode")} in…`;
    list();
    element.showModal();
  };
  return element;
}
