// Dragging episodes onto a group, by the browser's own drag and drop.

const LEAST_PX = 40; // a shorter drag is a slip of the hand

let drag = null;

/** Props for a card that carries the episodes `ids`. A suggestion cannot be dropped on its own group, `from`. */
export const carrying = (ids, from) => ({
  draggable: true,
  onDragStart({ dataTransfer, clientX: x, clientY: y }) {
    dataTransfer.setData("application/x-episodes", ids.join());
    drag = { ids, from, x, y };
  },
  onDragEnd: () => (drag = null),
});

/** Props for a place where episodes can be dropped. */
export function receiving(place, onDrop) {
  const welcome = ({ clientX: x, clientY: y }) =>
    drag && drag.from !== place && Math.hypot(x - drag.x, y - drag.y) >= LEAST_PX;
  const leave = ({ currentTarget }) => currentTarget.removeAttribute("data-over");
  function over(event) {
    if (!welcome(event)) return;
    event.preventDefault();
    event.currentTarget.setAttribute("data-over", "");
  }
  return {
    onDragEnter: over,
    onDragOver: over,
    onDragLeave: leave,
    onDrop(event) {
      event.preventDefault();
      leave(event);
      if (welcome(event)) onDrop(drag.ids);
      drag = null;
    },
  };
}
