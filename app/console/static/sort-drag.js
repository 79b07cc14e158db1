// Dragging by mouse, pen or finger. A finger drags sideways, and scrolls up and down (see touch-action in sort.css).

const SLACK = 8; // pixels that a click may move
const EDGE = 48; // pixels from the end of a list of targets within which it scrolls

/** Let `[data-episode]` elements be dropped on `[data-drop]` ones. Aborting `signal` removes every listener. */
export function dragging(root, { scroller, ghostOf, drop, signal }) {
  let drag = null;
  let dragged = false;

  function follow() {
    const { x, y, ghost } = drag;
    ghost.style.translate = `${x}px ${y}px`;
    const box = scroller.getBoundingClientRect();
    if (x > box.left && x < box.right && y > box.top && y < box.bottom + EDGE) {
      scroller.scrollTop += (Math.max(0, y - box.bottom + EDGE) - Math.max(0, box.top + EDGE - y)) / 4;
    }
    aim(x, y);
    drag.frame = requestAnimationFrame(follow);
  }

  function aim(x, y) {
    drag.target?.classList.remove("over");
    drag.target = document.elementFromPoint(x, y)?.closest("[data-drop]");
    drag.target?.classList.add("over");
  }

  function stop() {
    if (drag?.ghost) {
      cancelAnimationFrame(drag.frame);
      drag.ghost.remove();
      drag.target?.classList.remove("over");
      root.classList.remove("dragging");
    }
    drag = null;
  }

  const listen = (type, listener) => window.addEventListener(type, listener, { signal, capture: true });
  listen("pointerdown", ({ target, button, isPrimary, pointerId, clientX: x, clientY: y }) => {
    if (!isPrimary) return;
    stop();
    dragged = false;
    const source = target.closest("[data-episode]");
    if (source && button === 0 && !target.closest("button"))
      drag = { id: Number(source.dataset.episode), pointerId, x, y };
  });
  listen("pointermove", ({ pointerId, clientX: x, clientY: y }) => {
    if (drag?.pointerId !== pointerId || (!drag.ghost && Math.hypot(x - drag.x, y - drag.y) < SLACK)) return;
    Object.assign(drag, { x, y });
    if (drag.ghost) return;
    dragged = true;
    drag.ghost = root.appendChild(ghostOf(drag.id));
    root.classList.add("dragging");
    follow();
  });
  listen("pointerup", ({ pointerId, clientX, clientY }) => {
    if (drag?.pointerId !== pointerId) return;
    if (drag.ghost) aim(clientX, clientY);
    const { id, target } = drag;
    stop();
    if (target) drop(id, target.dataset.drop);
  });
  listen("pointercancel", stop);
  listen("click", (event) => {
    if (dragged && event.detail) event.stopPropagation();
  });
  listen("keydown", (event) => {
    if (event.key !== "Escape" || !drag?.ghost) return;
    event.stopPropagation();
    stop();
  });
  signal.addEventListener("abort", stop);
}
