// The Sort view: a page of episodes beside the groups, whose suggestions follow each move.

import { h, toast } from "./dom.js";
import { loop } from "./figure.js";
import { command, on } from "./service.js";
import { button, counted, episodeCard, figure, groupPicker, kbd, pile } from "./sort-cards.js";
import { dragging } from "./sort-drag.js";
import { keys, legend } from "./sort-keys.js";
import { reconcile, rove } from "./sort-list.js";

const PAGE = 48; // episodes
const PILES = 60; // beyond these, a group is found by its name
const SUGGESTIONS = 4;
const CONFIDENT = 0.8;
const UNSORTED = { state: "unsorted" };

export function mount(element) {
  const life = new AbortController();
  const selected = new Set();
  const moving = new Set(); // episodes whose move the lists do not show yet
  let source = UNSORTED; // the filters of `episodes`, but for the words
  let [words, offset, groups, arrived, anchor] = ["", 0, [], 0, undefined];
  let [version, loading, typing, changes] = [0, null, undefined, Promise.resolve()];

  const nameOf = (cluster) => groups.find((group) => group.cluster === cluster)?.name;
  const actions = {
    CONFIDENT,
    show,
    select,
    deselect() {
      selected.clear();
      mark();
    },
    along: (id) => (id === undefined || selected.has(id) ? [...selected] : [id]),
    search: () => field.select(),
    pick: (ids) => picker.ask(ids.length, groups, (group) => actions.place(ids, group)),
    place: (episodes, group) => change("place", { episodes, group }, (what, { name }) => `Placed ${what} in ${name}`),
    unplace: (episodes) => change("unplace", { episodes }, (what) => `Made ${what} unsorted`),
    reject: (episodes, group) =>
      change("reject", { episodes, group }, (what, { name }) =>
        name ? `Rejected ${what} from ${name}` : `Put ${what} with the odds and ends`,
      ),
    accept: (group) =>
      change("accept", { group, confidence: CONFIDENT }, (what, { episodes }) =>
        episodes.length ? `Placed ${what}` : "No suggestion is confident yet. Place a few more by hand.",
      ),
    undo: () => change("undo", {}, (_, { undone }) => `Undid ${undone}`),
    exampleOf: (cluster) =>
      command("episodes", { cluster, state: "placed", count: 1 }).then(
        ({ episodes }) => episodes[0]?.id,
        () => {},
      ),
  };

  const progress = h("p", { class: "muted" }, "Loading…");
  const basis = h("span", { hidden: true });
  const acceptAll = button(
    {
      class: "primary",
      disabled: true,
      title: "Place every episode whose group is at least 80% sure",
      onclick: () => actions.accept(),
    },
    "Accept confident suggestions",
  );
  const undo = button({ onclick: actions.undo }, "Undo");
  const summary = h("div", { class: "sort-summary" }, progress, basis);
  const top = h("div", { class: "sort-top" }, summary, h("div", { class: "sort-row" }, undo, acceptAll));

  const field = h("input", {
    type: "search",
    placeholder: "Search, as in: hand raised",
    "aria-label": "Search episodes",
    maxlength: "500",
    oninput() {
      clearTimeout(typing);
      typing = setTimeout(search, 300);
    },
    async onkeydown({ key }) {
      if (key === "Escape" && !field.value) field.blur();
      if (key !== "Enter" && key !== "ArrowDown") return;
      await search();
      if (document.activeElement === field && problem.hidden) grid.firstElementChild?.focus();
    },
  });
  const heading = h("h2", { class: "sort-name" }, "Unsorted");
  const back = button({ class: "quiet", hidden: true, onclick: () => show(UNSORTED) }, "← Unsorted");
  const fresh = button({ class: "quiet", hidden: true, onclick: () => turn(0) });
  const problem = h("p", { class: "sort-problem", role: "status", hidden: true });
  const grid = h("ul", { class: "sort-grid", "aria-label": "Episodes" });
  const empty = h("div", { class: "empty", hidden: true });
  const sheet = h("div", { class: "sort-scroll", tabindex: "-1" }, grid, empty);
  const range = h("span", { class: "muted" });
  const previous = button({ class: "quiet", onclick: () => turn(offset - PAGE) }, "Previous");
  const next = button({ class: "quiet", onclick: () => turn(offset + PAGE) }, "Next");
  const pager = h("div", { class: "sort-pager", hidden: true }, previous, range, next);
  const chosen = h("strong", { role: "status" });
  const alike = button({ onclick: () => show({ like: [...selected][0] }) }, "More like it", kbd("L"));
  const unsort = button({ onclick: () => actions.unplace([...selected]) }, "Unsort", kbd("U"));
  const place = button({ class: "primary", onclick: () => actions.pick([...selected]) }, "Place in…", kbd("G"));
  const clear = button({ class: "quiet", "aria-label": "Select none", onclick: actions.deselect }, "✕");
  const bar = h("div", { class: "sort-selection", hidden: true }, chosen, place, alike, unsort, clear);
  const episodes = h(
    "section",
    { class: "sort-episodes", "aria-label": "Episodes" },
    h("div", { class: "sort-head" }, back, heading, fresh, field),
    problem,
    sheet,
    h("div", { class: "sort-foot" }, bar, pager),
  );

  const filter = h("input", {
    type: "search",
    placeholder: "Find a group",
    "aria-label": "Find a group",
    hidden: true,
    oninput: drawPiles,
  });
  const asideSize = h("span", { class: "muted" });
  const onNew = () =>
    selected.size ? actions.pick([...selected]) : toast("First select the episodes that will begin the group.");
  const onAside = () => (selected.size ? actions.reject([...selected]) : show({ state: "aside" }));
  const trays = h(
    "div",
    { class: "sort-trays" },
    button(
      { "data-drop": "new", onclick: onNew },
      h("strong", {}, "+ New group"),
      h("span", { class: "muted" }, "Drop one here"),
    ),
    button({ "data-drop": "aside", onclick: onAside }, h("strong", {}, "Odds and ends"), asideSize),
  );
  const piles = h("ul", { class: "sort-piles", "aria-label": "Groups" });
  const noPiles = h("div", { class: "empty", hidden: true });
  const shelf = h("div", { class: "sort-scroll", tabindex: "-1" }, piles, noPiles);
  const side = h(
    "section",
    { class: "sort-groups" },
    h("div", { class: "sort-head" }, h("h2", {}, "Groups"), filter),
    trays,
    shelf,
  );
  const picker = groupPicker();
  const root = h("div", { class: "sort" }, top, episodes, side, legend(), picker);

  function show(wanted) {
    source = wanted.like === undefined ? wanted : { ...UNSORTED, ...wanted };
    words = field.value = "";
    actions.deselect();
    sheet.focus({ preventScroll: true });
    turn(0);
  }

  function search() {
    clearTimeout(typing);
    words = field.value.trim();
    return turn(0);
  }

  async function turn(to) {
    offset = Math.max(0, to);
    await refresh();
    sheet.scrollTop = 0;
  }

  /** Toggle one episode, or with `extend` add all from the one toggled before. */
  function select(id, extend) {
    const ids = [...grid.children].map((item) => item.card.id);
    const [first, last] = [ids.indexOf(anchor), ids.indexOf(id)].sort((a, b) => a - b);
    if (extend && first >= 0) for (const each of ids.slice(first, last + 1)) selected.add(each);
    else if (!selected.delete(id)) selected.add(id);
    anchor = id;
    mark();
  }

  function mark() {
    for (const item of root.querySelectorAll("[data-episode]")) {
      const id = Number(item.dataset.episode);
      item.classList.toggle("selected", selected.has(id) && !item.dataset.group);
      item.classList.toggle("moving", moving.has(id));
    }
    if (!selected.size && document.activeElement?.closest(".sort-selection, .sort-here"))
      sheet.focus({ preventScroll: true });
    root.classList.toggle("selecting", selected.size > 0);
    chosen.textContent = `${selected.size} selected`;
    bar.hidden = !selected.size;
    alike.hidden = selected.size !== 1;
    unsort.hidden = source.state === "unsorted";
  }

  /** Changes go out one at a time, so that an undo takes back the move made before it. */
  async function change(op, args, inWords) {
    const ids = args.episodes ?? [];
    if (ids.some((id) => moving.has(id))) return;
    for (const id of ids) moving.add(id);
    mark();
    const sent = changes.then(() => command(op, args));
    changes = sent.catch(() => {});
    try {
      const reply = await sent;
      const count = reply.episodes?.length ?? 0;
      for (const id of [...ids, ...(reply.episodes ?? [])]) selected.delete(id);
      toast(inWords(counted(count, "episode"), reply), count ? { undo: actions.undo } : {});
    } catch (error) {
      toast(error.message);
    }
    await refresh();
    for (const id of ids) moving.delete(id);
    mark();
  }

  /** One load runs at a time. If more is asked for meanwhile, its replies are stale, and it begins again. */
  function refresh() {
    version += 1;
    loading ??= load().finally(() => (loading = null));
    return loading;
  }

  async function load() {
    for (let begun; begun !== version && !life.signal.aborted;) {
      begun = version;
      const [page, ...rest] = await Promise.allSettled([
        command("episodes", { ...source, words: words || undefined, offset, count: PAGE }),
        command("suggest", { count: SUGGESTIONS }),
        command("episodes", { state: "unsorted", count: 0 }),
        command("episodes", { state: "aside", count: 0 }),
      ]);
      if (begun !== version || life.signal.aborted) continue;
      const failure = [page, ...rest].find(({ reason }) => reason)?.reason;
      if (rest.every(({ value }) => value)) drawGroups(...rest.map(({ value }) => value));
      if (source.cluster && !nameOf(source.cluster)) {
        [source, offset, begun] = [UNSORTED, 0, undefined];
      } else if (page.value && offset && !page.value.episodes.length) {
        [offset, begun] = [Math.max(0, Math.ceil(page.value.total / PAGE) - 1) * PAGE, undefined];
      } else {
        problem.hidden = !failure;
        problem.textContent = failure ? sentence(failure.message.replace(/^words: /, "")) : "";
        back.hidden = source === UNSORTED;
        if (page.value) drawEpisodes(page.value);
        mark();
      }
    }
  }

  function drawEpisodes({ total, episodes: cards }) {
    const titles = {
      unsorted: source.like ? "Most alike first" : "Unsorted",
      aside: "Odds and ends",
      placed: nameOf(source.cluster),
    };
    heading.replaceChildren(titles[source.state], h("span", { class: "muted" }, figure(total)));
    reconcile(
      grid,
      cards,
      (card) => card.id,
      (card) => episodeCard(card, actions),
    );
    rove(grid);
    [arrived, fresh.hidden] = [0, true];
    pager.hidden = total <= PAGE;
    range.textContent = `${figure(offset + 1)}–${figure(offset + cards.length)}`;
    previous.disabled = offset === 0;
    next.disabled = offset + PAGE >= total;
    explain(empty, total ? null : whyEmpty());
  }

  function whyEmpty() {
    if (words) return ["Nothing here matches", "Try fewer words, such as “sitting” or “hand raised”."];
    if (source.state === "aside") return ["No odds and ends", "Put episodes here that should get no name at all."];
    if (source.state === "placed") return ["No examples", "Place an unsorted episode in this group."];
    if (groups.length) return ["Everything is sorted", "New episodes appear here as people move."];
    return ["Nothing to sort yet", "When someone does something in front of a sensor, the episode appears here."];
  }

  function drawGroups(suggested, unsorted, aside) {
    groups = suggested.groups;
    const placed = groups.reduce((sum, group) => sum + group.examples, 0);
    progress.textContent = groups.length
      ? `${figure(placed)} placed in ${counted(groups.length, "group")}, ${figure(unsorted.total)} to go`
      : "Put a few episodes in groups, and it suggests the rest.";
    basis.hidden = !suggested.sorted_by;
    basis.textContent = sentence(suggested.sorted_by ?? "");
    asideSize.textContent = counted(aside.total, "episode");
    acceptAll.disabled = !groups.some((group) => group.episodes.some((card) => card.confidence >= CONFIDENT));
    filter.hidden = groups.length <= 6 && !filter.value;
    drawPiles();
  }

  function drawPiles() {
    const wanted = filter.value.trim().toLowerCase();
    const found = groups.filter(({ name }) => name.toLowerCase().includes(wanted));
    reconcile(
      piles,
      found.slice(0, PILES),
      (group) => group.cluster,
      (group) => pile(group, actions),
    );
    for (const item of piles.children) item.classList.toggle("open", item.dataset.drop === String(source.cluster));
    explain(noPiles, whyNoMore(found.length));
  }

  function whyNoMore(found) {
    if (!groups.length)
      return ["No groups yet", "Drag an episode onto New group. Others like it are then suggested here."];
    if (found > PILES) return [counted(found - PILES, "more group"), "Find them by name, above."];
    return found ? null : ["No group has that name", "Try a part of it."];
  }

  function drop(id, target) {
    const ids = actions.along(id);
    if (target === "new") actions.pick(ids);
    else if (target === "aside") actions.reject(ids);
    else actions.place(ids, Number(target));
  }

  function ghostOf(id) {
    const count = actions.along(id).length;
    return h("div", { class: "sort-ghost" }, loop(id, { size: 64 }), count > 1 ? h("strong", {}, String(count)) : "");
  }

  /** New episodes wait for a click or the next move, so that nothing shifts under the pointer. */
  function onEpisode({ state }) {
    if (state !== "ended" || source !== UNSORTED) return;
    if (!grid.children.length && !loading) return refresh();
    fresh.textContent = `Show ${++arrived} new`;
    fresh.hidden = false;
  }

  const { signal } = life;
  root.addEventListener("focusin", ({ target }) => target.dataset.episode && rove(target.parentElement, target));
  document.addEventListener("keydown", keys(root, actions), { signal });
  document.addEventListener("visibilitychange", () => document.hidden || refresh(), { signal });
  dragging(root, { scroller: shelf, ghostOf, drop, signal });
  const subscriptions = [
    ...["cluster", "restart", "gap"].map((topic) => on(topic, refresh)),
    on("link", ({ connected }) => connected && refresh()),
    on("episode", onEpisode),
  ];
  element.replaceChildren(root);
  refresh();
  return () => {
    life.abort();
    clearTimeout(typing);
    for (const unsubscribe of subscriptions) unsubscribe();
    root.remove();
  };
}

function sentence(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

function explain(box, lines) {
  box.hidden = !lines;
  if (lines) box.replaceChildren(h("h3", {}, lines[0]), h("p", {}, lines[1]));
}
