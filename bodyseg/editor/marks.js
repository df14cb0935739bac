// A person's hints, as hints.py stores them. Every function returns new hints.

const distance = ([x0, y0], [x1, y1]) => Math.hypot(x1 - x0, y1 - y0);
const tenths = (point) => point.map((value) => Math.floor(value * 10) / 10);
const hintName = (keypoint) => content.keypoints[keypoint].replaceAll(" ", "_");

/** Each label, which is "person", "background" or a clothing class, with its strokes. */
const strokesOf = ({ person = [], background = [], clothing = {} }) =>
  Object.entries({ person, background, ...clothing });

function withStrokes(hints, labelled) {
  const kept = labelled.filter(([, strokes]) => strokes.length);
  const { person, background, ...clothing } = Object.fromEntries(kept);
  return { ...hints, person, background, clothing };
}

function distanceToStroke(point, stroke) {
  let least = Infinity;
  for (const [index, end] of stroke.entries()) {
    const start = stroke[index - 1] ?? end;
    const [dx, dy] = [end[0] - start[0], end[1] - start[1]];
    const along = ((point[0] - start[0]) * dx + (point[1] - start[1]) * dy) / (dx * dx + dy * dy);
    const share = clamp(along || 0, 0, 1);
    least = Math.min(least, distance(point, [start[0] + share * dx, start[1] + share * dy]));
  }
  return least;
}

/** The stroke's points, with more between them wherever they are over `gap` apart. */
const filledIn = (stroke, gap) =>
  stroke.flatMap((end, index) => {
    const start = stroke[index - 1] ?? end;
    const count = Math.ceil(distance(start, end) / gap) || 1;
    const between = (step) =>
      start.map((value, axis) => value + ((end[axis] - value) * step) / count);
    return [...range(count - 1, 1).map((step) => tenths(between(step))), end];
  });

/** The pieces of a stroke that lie farther than `reach` from the rubber's path. */
function rubbedOut(stroke, rubber, reach) {
  const pieces = [[]];
  for (const point of filledIn(stroke, reach / 2)) {
    if (distanceToStroke(point, rubber) > reach) pieces.at(-1).push(point);
    else pieces.push([]);
  }
  return pieces.length > 1 ? pieces.filter((piece) => piece.length) : [stroke];
}

const contradicts = (one, other) =>
  one !== other && ([one, other].includes("background") || ![one, other].includes("person"));

/** A new mark wins over the older ones that it crosses and contradicts. */
function marked(hints, label, stroke, reach) {
  const labelled = strokesOf(hints).map(([other, strokes]) => [
    other,
    contradicts(label, other) ? strokes.flatMap((old) => rubbedOut(old, stroke, reach)) : strokes,
  ]);
  const own = Object.fromEntries(labelled)[label] ?? [];
  return withStrokes(hints, [...labelled, [label, [...own, stroke]]]);
}

/** Without the marks and placed joints along the rubber's path; the same hints if there are none. */
function unmarked(hints, rubber, reach) {
  const before = [strokesOf(hints), Object.entries(hints.keypoints ?? {})];
  const after = [
    before[0].map(([label, all]) => [label, all.flatMap((old) => rubbedOut(old, rubber, reach))]),
    before[1].filter(([, point]) => distanceToStroke(point, rubber) > reach),
  ];
  if (JSON.stringify(after) === JSON.stringify(before)) return hints;
  return { ...withStrokes(hints, after[0]), keypoints: Object.fromEntries(after[1]) };
}

const withJoints = (hints, joints) => ({ ...hints, keypoints: { ...hints.keypoints, ...joints } });

/** With all that `more` says, which wins. */
function merged(hints, more, reach) {
  for (const [label, strokes] of strokesOf(more)) {
    for (const stroke of strokes) hints = marked(hints, label, stroke, reach);
  }
  return { ...withJoints(hints, more.keypoints), viewpoint: more.viewpoint ?? hints.viewpoint };
}
