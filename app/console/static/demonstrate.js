// Teaching by showing: a name, a countdown, and some seconds of someone's movement.

import { h, modal, say, toast } from "./dom.js";
import { known, sentence, undo } from "./known.js";
import { mirror, who } from "./person.js";
import { present, scene } from "./scene.js";
import { command } from "./service.js";

const COUNTDOWN_SECONDS = 3;
const LENGTHS = [3, 5, 10, 15];
const second = () => new Promise((resolve) => setTimeout(resolve, 1000));

export function demonstrate() {
  const people = [...scene.people.values()].filter(present);
  const names = [...known.clusters.values()].filter(({ name }) => name).map(({ name }) => h("option", { value: name }));
  const name = h("input", { required: true, pattern: ".*\\S.*", placeholder: "such as waving", autocomplete: "off", list: "names" });
  const person = h("select", {}, people.map((one) => h("option", {}, who(one))), h("option", {}, "Whoever moves most"));
  const length = h("select", {}, LENGTHS.map((value) => h("option", { value, selected: value === 5 }, `${value} seconds`)));
  const problem = h("p", { class: "problem", role: "alert" });
  const cancel = () => h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const form = h(
    "form",
    { class: "fields", onsubmit },
    h("p", { class: "muted" }, "After a countdown, do the activity in view of the sensor, and keep doing it until the time is up."),
    h("label", {}, "Name", name, h("datalist", { id: "names" }, names)),
    people.length > 1 && h("label", {}, "Who", person),
    h("label", {}, "For", length),
    problem,
    h("div", { class: "buttons" }, cancel(), h("button", { class: "primary" }, "Start countdown")),
  );
  const dialog = modal("Record a demonstration", form);

  async function onsubmit(event) {
    event.preventDefault();
    // With one person or none, whoever is in view after the countdown demonstrates.
    const chosen = people[person.selectedIndex];
    const whom = people.length < 2 ? {} : chosen ? { sensor: chosen.sensor, body: chosen.body } : { body: "moving" };
    const id = crypto.getRandomValues(new Uint32Array(4)).join("-");
    const request = { name: name.value.trim(), seconds: Number(length.value), take: id, keep: false, ...whom };
    const [phase, number, stop] = [h("p", { role: "status" }, "Get ready"), h("strong"), cancel()];
    const take = h("div", { class: "take" }, chosen && mirror(chosen, 180), h("div", {}, phase, number, stop));
    form.replaceWith(take);
    stop.focus();
    for (let left = COUNTDOWN_SECONDS; left > 0 && dialog.open; left--) {
      say(number, `${left}`);
      await second();
    }
    if (!dialog.open) return;
    let left = request.seconds;
    const clock = setInterval(() => say(number, --left > 0 ? `${left}` : "…"), 1000);
    take.classList.add("recording");
    say(phase, `Recording “${request.name}”`);
    say(number, `${left}`);
    const callOff = () => command("cancel", { take: id }).catch(() => {}); // a take that is not kept teaches nothing
    dialog.addEventListener("close", callOff);
    try {
      await command("demonstrate", request);
      if (!dialog.open) return;
      dialog.removeEventListener("close", callOff);
      dialog.close();
      const { description, warnings = [] } = await command("keep", { take: id });
      toast([`Learned “${request.name}”: ${description}.`, ...warnings].join(" "), { undo });
    } catch (error) {
      if (!dialog.open && error.code !== "cancelled") toast(sentence(error.message));
      take.replaceWith(form);
      say(problem, sentence(error.message));
      name.focus();
    } finally {
      clearInterval(clock);
    }
  }
}
