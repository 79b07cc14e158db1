// Skeletons as stick figures on a canvas, in its CSS `color`.

const [HEAD, NECK, TORSO] = [0, 1, 2];
const ACROSS = [[3, 6], [9, 12]];
const LEFT = [[1, 3], [3, 4], [4, 5], [2, 9], [9, 10], [10, 11]];
const RIGHT = [[1, 2], [1, 6], [6, 7], [7, 8], [2, 12], [12, 13], [13, 14], [9, 12]];
const STANDARD = [[3, 6, 0.34], [3, 4, 0.28], [6, 7, 0.28], [3, 9, 0.48], [6, 12, 0.48], [9, 10, 0.43], [12, 13, 0.43]]; // metres
const THREE_QUARTERS = 0.6; // radians from face on
const TILT = 0.12; // looking down a little tells near from far
const LEAST_SPAN = 1.7; // metres, so that someone crouching looks smaller than someone standing

const seen = (joint) => joint != null && joint.every(Number.isFinite);

/** The middle of a skeleton, or undefined if none of it is seen. */
const middle = (joints) => (seen(joints[TORSO]) ? joints[TORSO] : joints.find(seen));

/** Draws 15 points, each [x, y] in metres or null. `view` has the `x` at the centre, the `floor` and the `span`. */
export function draw(canvas, points, view) {
  const pen = canvas.getContext("2d");
  const size = canvas.width;
  const scale = (size * 0.8) / view.span;
  const at = points.map((point) => point && [size / 2 + (point[0] - view.x) * scale, size * 0.92 - (point[1] - view.floor) * scale]);
  pen.clearRect(0, 0, size, size);
  pen.strokeStyle = pen.fillStyle = getComputedStyle(canvas).color;
  pen.lineCap = pen.lineJoin = "round";
  pen.lineWidth = Math.max(1.5, scale * 0.05);
  pen.globalAlpha = 0.1;
  pen.beginPath();
  pen.ellipse(size / 2, size * 0.92, size * 0.25, size * 0.035, 0, 0, 2 * Math.PI);
  pen.fill();
  for (const [bones, alpha] of [[LEFT, 0.6], [RIGHT, 1]]) {
    pen.globalAlpha = alpha;
    pen.beginPath();
    for (const [from, to] of bones.filter((bone) => bone.every((joint) => at[joint]))) {
      pen.moveTo(...at[from]);
      pen.lineTo(...at[to]);
    }
    pen.stroke();
  }
  if (!at[HEAD]) return;
  pen.beginPath();
  pen.moveTo(...(at[NECK] ?? at[HEAD]));
  pen.lineTo(...at[HEAD]);
  pen.stroke();
  pen.beginPath();
  pen.arc(...at[HEAD], scale * 0.095, 0, 2 * Math.PI);
  pen.fill();
}

const isFlat = (frames) => frames.every((joints) => joints.every((joint) => !seen(joint) || joint[2] === 0));

/** Skeletons in metres. Those from a camera without depth come in any unit, so their longest bones give the scale. */
function inMetres(frames) {
  if (!isFlat(frames)) return frames;
  const scales = frames.map((joints) => {
    const bones = STANDARD.filter(([from, to]) => seen(joints[from]) && seen(joints[to]));
    const each = bones.map(([from, to, metres]) => Math.hypot(joints[to][0] - joints[from][0], joints[to][1] - joints[from][1]) / metres);
    return each.sort((a, b) => b - a)[1];
  }).filter(Boolean);
  const scale = scales.reduce((sum, each) => sum + each, 0) / scales.length;
  return frames.map((joints) => joints.map((joint) => (seen(joint) && scale ? joint.map((value) => value / scale) : null)));
}

/** A skeleton as flat points, about its own middle. At `angle` 0 we look along z, as the sensor does. */
function flatten(joints, angle) {
  const [x0, , z0] = middle(joints) ?? [0, 0, 0];
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  return joints.map((joint) => {
    if (!seen(joint)) return null;
    const [x, z] = [joint[0] - x0, joint[2] - z0];
    return [-(x * cos + z * sin), joint[1] + (z * cos - x * sin) * TILT];
  });
}

/** The view that holds all of these points. */
function framing(points) {
  let [left, right, floor, top] = [Infinity, -Infinity, Infinity, -Infinity];
  for (const [x, y] of points.filter(Boolean)) {
    [left, right, floor, top] = [Math.min(left, x), Math.max(right, x), Math.min(floor, y), Math.max(top, y)];
  }
  return { x: (left + right) / 2, floor, span: Math.max(LEAST_SPAN, top - floor, (right - left) * 0.9) };
}

/** One skeleton as the sensor sees it: its `points`, and the `view` that holds them. */
export function still(joints) {
  const points = flatten(inMetres([joints])[0], 0);
  return { points, view: framing(points) };
}

/** A clip in a three-quarter view: its `times`, the points of its `frames`, and the `view` that holds them all. */
export function filmOf({ times, joints }) {
  let [x, z] = [0, 0];
  for (const frame of joints) {
    for (const [left, right] of ACROSS.map((pair) => pair.map((joint) => frame[joint]))) {
      if (seen(left) && seen(right)) [x, z] = [x + right[0] - left[0], z + right[2] - left[2]];
    }
  }
  const angle = isFlat(joints) ? 0 : Math.atan2(z, x) + THREE_QUARTERS;
  const frames = inMetres(joints).map((frame) => flatten(frame, angle));
  return { times: times.map((time) => time - times[0]), seconds: times.at(-1) - times[0], frames, view: framing(frames.flat()) };
}

/** A film's points at any time. */
export function pointsAt({ times, frames }, time) {
  const next = times.findIndex((other) => other > time);
  if (next < 1) return frames.at(-1);
  const share = (time - times[next - 1]) / (times[next] - times[next - 1]);
  return frames[next - 1].map((from, joint) => {
    const to = frames[next][joint];
    return from && to ? from.map((value, axis) => value + (to[axis] - value) * share) : from;
  });
}
