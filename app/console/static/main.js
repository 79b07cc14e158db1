// The shell: which view is shown, and whether the service is there.

import { h } from "./dom.js";
import "./scene.js"; // keeps watch whichever view is shown
import { on } from "./service.js";

const VIEWS = { live: "Live", activities: "Activities", sort: "Sort" };
let unmount = null;
let turn = 0;

async function route() {
  const asked = location.hash.match(/\w+/)?.[0];
  const name = Object.hasOwn(VIEWS, asked) ? asked : "live";
  const mine = ++turn;
  const view = await import(`./${name}.js`).catch(() => null);
  if (mine !== turn) return;
  for (const tab of document.querySelectorAll("#bar nav a")) tab.ariaCurrent = tab.hash === `#${name}` ? "page" : null;
  document.title = `${VIEWS[name]} · posewords`;
  unmount?.();
  const element = h("div");
  document.getElementById("view").replaceChildren(element);
  unmount = view?.mount(element);
  // A browser remembers that a module failed to load, so only a reload fetches it again.
  const reload = h("button", { onclick: () => location.reload() }, "Reload");
  if (!view) element.append(h("div", { class: "empty" }, h("p", {}, "This view could not be loaded."), reload));
}

on("link", ({ connected, live, unreachable }) => {
  const link = document.getElementById("link");
  const banner = document.getElementById("banner");
  const gone = unreachable || (live && !connected);
  link.textContent = gone ? "Reconnecting" : live ? "Connected" : "Model file";
  link.dataset.state = gone ? "bad" : live ? "good" : "idle";
  banner.hidden = !gone;
  banner.textContent = gone ? "The service is gone. This page will carry on by itself when it is back." : "";
});

addEventListener("hashchange", route);
route();
