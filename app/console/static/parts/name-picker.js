// Choosing a name that exists, or typing a new one.

import { useDraft } from "../core/draft.js";
import { html, useId, useLayoutEffect, useRef, useState } from "../core/preact.js";
import { useQuery } from "../core/service.js";
import { fold } from "../core/words.js";

const LONGEST_NAME = 100;
const MOST_OPTIONS = 6;

const tidy = (text) => text.normalize("NFC").trim().replace(/\s+/g, " ");
const spelling = (name) => name.normalize("NFKC").toUpperCase().toLowerCase().replace(/\.+$/, ""); // as the service tells names apart

/** The options for some text. Enter takes the first, unless another is chosen. */
function optionsFor(text, named, prefer) {
  const place = ({ name }) => fold(name).indexOf(fold(text));
  const same = named.find(({ name }) => spelling(name) === spelling(text));
  const alike = named.filter((row) => row !== same && place(row) >= 0);
  alike.sort((a, b) => place(a) - place(b) || a.name.localeCompare(b.name));
  const known = (same ? [same, ...alike] : alike).slice(0, MOST_OPTIONS).map((row) => ({ name: row.name, existing: row }));
  if (same || !text) return known;
  // "up" should not become "standing up", nor "sit" become "visiting": only a name's beginning is completed unasked.
  const completes = prefer !== "new" && alike.length > 0 && place(alike[0]) === 0;
  const fresh = { name: text, existing: null };
  return completes ? [...known, fresh] : [fresh, ...known];
}

function faultOf(name = "") {
  const { length } = [...name];
  if (length > LONGEST_NAME) return `A name can have ${LONGEST_NAME} characters, and this has ${length}.`;
  return length ? null : "Type a name first.";
}

/**
 * Calls `onPick(name, existing)`, where `existing` is the activity of that name or null. The text is then cleared, unless
 * that gives null or false. `draft` is a key under which the text outlasts a reload, and `exclude` an id not to offer.
 */
export function NamePicker({
  label = "Name", submit = "Save", initial = "", onPick, onCancel, draft, exclude, prefer, placeholder, autofocus, hideLabel,
}) {
  const id = useId();
  const input = useRef(null);
  const [text, setText] = useDraft(draft, initial);
  const [open, setOpen] = useState(false);
  const [chosen, setChosen] = useState(null);
  const [fault, setFault] = useState(null);
  const [working, setWorking] = useState(false);
  const { data, refresh } = useQuery("clusters");
  const namedIn = (reply) => (reply?.clusters ?? []).filter((row) => row.name && row.id !== exclude);
  const options = optionsFor(tidy(text), namedIn(data), prefer);
  const active = options.find(({ name }) => name === chosen) ?? (tidy(text) ? options[0] : null);
  const listed = open && options.some((option) => option.existing);
  const latest = useRef(null);
  latest.current = data;

  useLayoutEffect(() => {
    if (!autofocus) return;
    input.current.focus();
    input.current.select();
  }, []);

  async function pick(option) {
    if (working) return;
    setFault(faultOf(option?.name));
    if (faultOf(option?.name)) return input.current.focus();
    setOpen(false);
    setWorking(true);
    try {
      if (!data) {
        await refresh(); // someone has typed faster than the names came
        [option] = optionsFor(option.name, namedIn(latest.current), prefer);
      }
      const outcome = await onPick(option.name, option.existing);
      if (outcome !== null && outcome !== false) type(initial, false);
    } finally {
      setWorking(false);
    }
  }

  function type(typed, opening = true) {
    setText(typed);
    setChosen(null);
    setFault(null);
    setOpen(opening);
  }

  function cancel() {
    type(initial, false);
    onCancel();
  }

  function onKeyDown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && options.length) {
      const from = active ? options.indexOf(active) : Math.min(-step, 0);
      setChosen(options.at((from + step) % options.length).name);
      setOpen(true);
    } else if (event.key === "Escape" && onCancel) cancel();
    else if (event.key === "Escape" && listed && !input.current.closest("dialog")) setOpen(false);
    else return;
    event.preventDefault();
    event.stopPropagation();
  }

  function onSubmit(event) {
    event.preventDefault();
    pick(active);
  }

  return html`
    <form class="picker" onSubmit=${onSubmit}>
      <label for=${id} class=${hideLabel ? "visually-hidden" : null}>${label}</label>
      <div class="picker-row">
        <input ref=${input} id=${id} value=${text} placeholder=${placeholder} autofocus=${autofocus} dir="auto" autocomplete="off"
          role="combobox" aria-autocomplete="list" aria-expanded=${listed} aria-controls="${id}-options"
          aria-activedescendant=${listed && active ? `${id}-${options.indexOf(active)}` : null}
          aria-invalid=${Boolean(fault)} aria-describedby=${fault && `${id}-fault`}
          onInput=${({ target }) => type(target.value)} onKeyDown=${onKeyDown}
          onFocus=${() => setOpen(true)} onBlur=${() => setOpen(false)} />
        <button class="primary" aria-busy=${working} aria-disabled=${working}>${submit}</button>
        ${onCancel && html`<button type="button" class="quiet" onClick=${cancel}>Cancel</button>`}
        <ul id="${id}-options" role="listbox" aria-label="Names" hidden=${!listed} onMouseDown=${(event) => event.preventDefault()}>
          ${listed && options.map((option, index) => html`
            <li key=${option.name} id="${id}-${index}" role="option" aria-selected=${option === active} onClick=${() => pick(option)}>
              ${option.existing ? html`<bdi>${option.name}</bdi>` : html`New name: “<bdi>${option.name}</bdi>”`}
            </li>
          `)}
        </ul>
      </div>
      ${fault && html`<p id="${id}-fault" class="error small" role="alert">${fault}</p>`}
    </form>
  `;
}
