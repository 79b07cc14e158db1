// The Activities view: a card for each cluster, to rename, merge, split or forget.

import { ago, colour, count, duration, empty, h, keyed, modal, say } from "./dom.js";
import { replay } from "./figure.js";
import { change, contrast, example, known, nameForm, sentence, title, undo, watch } from "./known.js";
import { filmOf, present, scene } from "./scene.js";

const PAGE = 48;
const FEATURES_SHOWN = 5;
const ORDERS = {
  "Most time": (a, b) => b.seconds - a.seconds,
  "Last seen": (a, b) => (b.last_seen ?? 0) - (a.last_seen ?? 0),
  Newest: (a, b) => b.id - a.id,
  Name: (a, b) => !a.name - !b.name || title(a.id).localeCompare(title(b.id), undefined, { numeric: true }),
};

function figure(id, size) {
  const load = () => example(id).catch((error) => filmOf(id) ?? Promise.reject(error));
  return h("div", { class: "stage", style: { "--tint": colour(id) } }, replay(load, { size }));
}

function bar([feature, relevance]) {
  const props = { class: "meter", role: "meter", "aria-label": feature, "aria-valuemax": 1, "aria-valuenow": relevance };
  return [h("span", {}, feature), h("div", props, h("i", { style: { width: `${relevance * 100}%` } }))];
}

function merge({ id, nearest }) {
  const others = [...known.clusters.values()].filter((other) => other.id !== id).sort(ORDERS.Name);
  const option = (other) => h("option", { value: other.id, selected: other.id === nearest }, title(other.id), other.id === nearest && " (the most alike)");
  const into = h("select", { onchange: compare }, others.map(option));
  const pair = h("div", { class: "pair" });
  const side = (one) => h("div", {}, figure(one, 150), h("h3", {}, title(one)), h("p", { class: "muted" }, sentence(known.clusters.get(one)?.description)));
  function compare() {
    pair.replaceChildren(side(id), side(Number(into.value)));
  }
  function onsubmit() {
    change("combine", { cluster: id, into: Number(into.value) }, `Merged ${title(id)} into ${title(Number(into.value))}`);
  }
  const buttons = [h("button", { type: "button", onclick: () => dialog.close() }, "Cancel"), h("button", { class: "primary" }, "Merge")];
  const form = h("form", { class: "fields", method: "dialog", onsubmit }, h("label", {}, "Into", into), pair, h("div", { class: "buttons" }, buttons));
  const dialog = modal(`Merge ${title(id)}`, form);
  compare();
}

function activityCard(cluster) {
  const { id } = cluster;
  const [heading, description] = [h("h3"), h("p")];
  const [facts, difference] = [h("p", { class: "muted facts" }), h("p", { class: "muted facts" })];
  const bars = h("div", { class: "bars" });
  const action = (label, hint, onclick) => h("button", { class: "quiet", title: hint, onclick }, label);
  const naming = action("Rename", null, rename);
  const merging = action("Merge", "Join it with another activity", () => merge(cluster));
  const splitting = action("Split", "Divide its episodes into two activities", () => change("split", { cluster: id }, `Split ${title(id)} in two`));
  const forgetting = action("Forget", "Remove it. Its episodes stay, unsorted", () => change("forget", { cluster: id }, `Forgot ${title(id)}`));
  const actions = h("footer", {}, naming, merging, splitting, forgetting);
  let shown = figure(id, 128);
  let drawn = null;
  const props = { class: "card activity", "data-cluster": id, style: { "--tint": colour(id) } };
  const element = h("article", props, h("header", {}, shown, h("div", {}, heading, facts, description)), bars, difference, actions);

  function rename() {
    const form = nameForm(id, close);
    function close() {
      form.replaceWith(actions);
      naming.focus();
    }
    form.append(h("button", { type: "button", class: "quiet", onclick: close }, "Cancel"));
    form.addEventListener("keydown", ({ key }) => key === "Escape" && close());
    actions.replaceWith(form);
    form.elements[0].focus();
    form.elements[0].select();
  }

  function update(latest) {
    // Its example may have left with a split, or may be its first.
    if (latest.episodes < cluster.episodes || (latest.episodes && !cluster.episodes)) shown.replaceWith((shown = figure(id, 128)));
    cluster = latest;
    const active = [...scene.people.values()].some((person) => present(person) && person.activity?.cluster === id);
    const seen = active ? "happening now" : cluster.last_seen && `seen ${ago(cluster.last_seen)}`;
    const taught = cluster.examples && count(cluster.examples, "example");
    const parts = [duration(cluster.seconds), count(cluster.episodes, "episode"), taught, seen].filter(Boolean);
    say(heading, title(id));
    say(facts, parts.map((part) => part.replaceAll(" ", "\u00a0")).join(" · "));
    say(description, sentence(cluster.description));
    say(difference, contrast(cluster));
    say(naming, cluster.name ? "Rename" : "Name");
    merging.disabled = known.clusters.size < 2;
    splitting.disabled = cluster.episodes < 2;
    if (drawn !== cluster.features) bars.replaceChildren(...Object.entries(cluster.features).slice(0, FEATURES_SHOWN).flatMap(bar));
    drawn = cluster.features;
  }
  return { element, update };
}

export function mount(root) {
  const heading = h("h2", {}, "Activities");
  const search = h("input", { type: "search", placeholder: "Find by name or words", "aria-label": "Find activities", oninput: update });
  const order = h("select", { "aria-label": "Order", onchange: reorder }, Object.keys(ORDERS).map((label) => h("option", {}, label)));
  const grid = h("div", { class: "activities" });
  const show = keyed(grid, activityCard);
  const more = h("button", { class: "more", onclick: showMore }, "Show more");
  const none = empty("No activities yet", "It finds them by itself as people move. You can also record a demonstration under ", h("a", { href: "#live" }, "Live"), ".");
  const noMatch = empty("No activity matches", "Try fewer words, such as “sitting” or “hand raised”.");
  const waiting = h("p", { class: "empty" });
  // Cards keep their places as the figures change, so that none moves from under the pointer.
  const places = new Set();
  let limit = PAGE;
  root.append(h("div", { class: "heading" }, heading, search, order, h("button", { onclick: undo }, "Undo")), grid, more, none, noMatch, waiting);

  function reorder() {
    places.clear();
    update();
  }

  function showMore() {
    limit += PAGE;
    update();
  }

  function update() {
    const all = [...known.clusters.values()].sort(ORDERS[order.value]);
    for (const { id } of all) places.add(id);
    const words = search.value.toLowerCase().split(/[\s,]+/);
    const matches = (cluster) => words.every((word) => `${title(cluster.id)} ${cluster.description}`.toLowerCase().includes(word));
    const found = [...places].map((id) => known.clusters.get(id)).filter((cluster) => cluster && matches(cluster));
    show(found.slice(0, limit));
    say(heading, all.length ? `${count(all.length, "activity", "activities")}, ${all.filter(({ name }) => name).length || "none"} named` : "Activities");
    say(waiting, sentence(known.error) || "Loading…");
    more.hidden = found.length <= limit;
    none.hidden = !known.loaded || all.length > 0;
    noMatch.hidden = !all.length || found.length > 0;
    waiting.hidden = known.loaded;
  }

  const timer = setInterval(update, 2000);
  const unwatch = watch(update);
  update();
  return () => {
    clearInterval(timer);
    unwatch();
  };
}
