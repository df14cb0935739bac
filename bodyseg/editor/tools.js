// What the pointer does, whether a mouse, a finger or the arrow keys move it.

const BRUSH_RADIUS = 9; // these three are in the screen's pixels
const GRAB_RADIUS = 18;
const LEAST_DRAG = 4;
const ADVICE = {
  keep: "Click or brush on what belongs to the person. The right button removes.",
  remove: "Click or brush on what is not the person. The right button keeps.",
  relabel: "Choose a class, then click or brush where it should be.",
  joints: "Drag a joint to where it is. Orange is their left side, and blue their right.",
  box: "Drag a box round a missed person, or click on them. Drag a corner to mend a box.",
  erase: "Click or brush over your own marks and placed joints to take them back.",
  pan: "Drag to move the photo, and scroll or pinch to zoom. Click a person to choose them.",
};

/** What is being dragged: its `path` in the photo, and how to `draw` and `finish` it. */
let gesture = null;
let pointer = null; // on the canvas
let isSpaceHeld = false;
const fingers = new Map();

/** No less than keeps two strokes out of each other's pixels. */
const reach = () => Math.max(BRUSH_RADIUS / camera.zoom, 3);
const labelOfTool = (tool) =>
  ({ keep: "person", remove: "background", relabel: state.label })[tool];

/** The one with the least cost, if that is below the limit. Ties go to the first. */
function cheapest(choices, costOf, limit = Infinity) {
  const costs = choices.map(costOf);
  const least = Math.min(...costs);
  return least < limit ? choices[costs.indexOf(least)] : undefined;
}

const chosenFirst = () => {
  const everyone = range(state.sheet.people.length);
  return everyone.sort((one, other) => (other === state.chosen) - (one === state.chosen));
};

/** Whoever has most of these points. */
function ownerOf(points) {
  const count = (index) => points.filter((at) => state.sheet.shown[index]?.at("mask", at)).length;
  return cheapest(chosenFirst(), (index) => -count(index), 0);
}

/** Keeping is for the chosen person, unless it is far from them and near someone else. */
function keeperOf([x, y]) {
  const gapTo = (index) => {
    const [x0, y0, x1, y1] = boxOf(index) ?? [x, y, x, y];
    const gap = distance([x, y], [clamp(x, x0, x1), clamp(y, y0, y1)]);
    return index === state.chosen ? gap - 0.12 * Math.max(x1 - x0, y1 - y0) : gap;
  };
  return cheapest(chosenFirst(), gapTo);
}

function brush(label) {
  return {
    draw: (pen) => drawMark(pen, label, gesture.path),
    finish(path) {
      const owner = label === "person" ? undefined : ownerOf(filledIn(path, reach()));
      changeHints(owner ?? keeperOf(path[0]), (hints) => marked(hints, label, path, reach()));
    },
  };
}

function rubber() {
  return {
    draw: (pen) => strokeLine(pen, gesture.path.map(toScreen), "#fff8", 2 * BRUSH_RADIUS),
    finish: (path) => changeHints(state.chosen, (hints) => unmarked(hints, path, reach())),
  };
}

/** The nearest of the handles that `placesOf` lists for each person, as [person, its number]. */
function handleAt(point, placesOf) {
  const handles = chosenFirst().flatMap((person) =>
    placesOf(person).map((place, number) => [person, number, place]),
  );
  return cheapest(handles, ([, , place]) => distance(place, point), GRAB_RADIUS / camera.zoom);
}

const jointAt = (point) =>
  handleAt(point, (person) => {
    const points = jointsOf(person);
    return points.length ? JOINTS.map((joint) => insidePhoto(points[joint])) : [];
  });

function jointGrip(point) {
  const [person, number] = jointAt(point) ?? [];
  if (person === undefined) return null;
  update({ chosen: person });
  const place = (hints, at) => withJoints(hints, { [hintName(JOINTS[number])]: at });
  return {
    joint: JOINTS[number],
    finish: (path) => path.length > 1 && changeHints(person, (hints) => place(hints, path.at(-1))),
  };
}

/** A click on someone chooses them. On anyone else, it leaves finding their box to the server. */
function pickOrAdd(point, person = ownerOf([point])) {
  const { people } = state.sheet;
  if (person !== undefined) return update({ chosen: person });
  const added = { box: null, hints: { person: [[point]] } };
  commit([...people, added], { chosen: people.length, tool: "keep" });
}

/** Drags a new box out, or an old one's corner away from the opposite one. */
function boxGrip(point, isOutside) {
  const [person, corner] =
    handleAt(point, (each) => (boxOf(each) ? cornersOf(boxOf(each)) : [])) ?? [];
  const { people } = state.sheet;
  const index = person ?? people.length;
  const anchor = person === undefined ? point : cornersOf(boxOf(person))[(corner + 2) % 4];
  const boxTo = (end) =>
    [Math.min, Math.max].flatMap((pick) => anchor.map((value, axis) => pick(value, end[axis])));
  return {
    person,
    draw: (pen) => drawBox(pen, boxTo(gesture.path.at(-1)), colourOfPerson(index)),
    finish(path) {
      const box = boxTo(path.at(-1));
      const isTiny = Math.min(box[2] - box[0], box[3] - box[1]) * camera.zoom < 2 * LEAST_DRAG;
      if (isTiny || path.length === 1) return isOutside || pickOrAdd(path[0], person);
      const changed = people.toSpliced(index, 1, { box, hints: people[index]?.hints ?? {} });
      commit(changed, { chosen: index, tool: person === undefined ? "keep" : "box" });
    },
  };
}

function begin(tool) {
  if (!state.sheet.size || gesture) return;
  const point = insidePhoto(toPhoto(pointer));
  const isOutside = distance(point, toPhoto(pointer)) * camera.zoom > GRAB_RADIUS;
  if (tool === "pan" || (isOutside && tool !== "box")) {
    const choose = (path) => path.length === 1 && update({ chosen: ownerOf(path) ?? state.chosen });
    gesture = { isPan: true, finish: isOutside ? () => {} : choose };
  } else if (!state.sheet.isReady) {
    return;
  } else if (tool === "box" || !state.sheet.people.length) {
    update({ tool: "box" });
    gesture = boxGrip(point, isOutside);
  } else {
    update({ other: 0 });
    if (tool === "joints") gesture = jointGrip(point);
    else gesture = tool === "erase" ? rubber() : brush(labelOfTool(tool));
  }
  if (gesture) Object.assign(gesture, { path: [point], last: pointer });
  redraw();
}

function moveTo(place) {
  const [dx, dy] = pointer ? [place[0] - pointer[0], place[1] - pointer[1]] : [0, 0];
  pointer = place;
  drawPointer();
  if (!gesture) return;
  if (gesture.isPan) pan(dx, dy);
  const isFine =
    gesture.path.length > 1 && !gesture.isPan && ("joint" in gesture || "person" in gesture);
  if (!isFine && distance(place, gesture.last) < LEAST_DRAG) return;
  gesture.last = place;
  gesture.path.push(insidePhoto(toPhoto(place)));
  redraw();
}

function drop() {
  gesture = null;
  redraw();
}

function end() {
  const finished = gesture;
  drop();
  finished?.finish(finished.path);
}

function readingAt(point) {
  if (gesture?.joint !== undefined) return content.keypoints[gesture.joint];
  if (state.tool === "joints") return content.keypoints[JOINTS[jointAt(point)?.[1]]];
  const answers = drawnAnswers();
  if (state.view === "doubt") {
    const doubt = Math.max(0, ...answers.map((answer) => answer?.at("doubt", point) ?? 0));
    return `${numeral(doubt / 2.55)}% unsure`;
  }
  const owner = answers.findIndex((answer) => answer?.at("mask", point));
  if (owner < 0) return "";
  const kind = content.labellings[state.view]?.names[answers[owner].at(state.view, point)];
  return [`person ${owner + 1}`, kind].filter(Boolean).join(" · ");
}

function drawPointer() {
  const [ring, label] = [byId("ring"), labelOfTool(state.tool)];
  const isPanning = isSpaceHeld || state.tool === "pan";
  const isOn = Boolean(pointer && state.sheet?.isReady);
  canvas.style.cursor = isPanning || gesture?.isPan ? "grab" : "";
  ring.hidden = !isOn || isSpaceHeld;
  if (isOn) ring.style.translate = `${pointer[0]}px ${pointer[1]}px`;
  ring.style.setProperty("--ring", label ? rgb(colourOfLabel(label)) : "#fff");
  byId("pointed").textContent = (isOn && readingAt(toPhoto(pointer))) || "";
  byId("pointed").hidden = !byId("pointed").textContent;
}

/** At the canvas's edge the photo moves instead. */
function nudge(dx, dy, { shiftKey }) {
  const limits = [canvas.clientWidth, canvas.clientHeight];
  const from = pointer ?? limits.map((side) => side / 2);
  const wanted = [dx, dy].map((step, axis) => from[axis] + step * (shiftKey ? 2 : 14));
  const place = wanted.map((value, axis) => clamp(value, MARGIN, limits[axis] - MARGIN));
  canvas.focus();
  if (!camera.isFitted) pan(place[0] - wanted[0], place[1] - wanted[1]);
  moveTo(place);
}

function pressEnter({ shiftKey }) {
  if (gesture) return end();
  moveTo(pointer ?? [canvas.clientWidth / 2, canvas.clientHeight / 2]);
  begin(state.tool);
  if (!shiftKey && !["joints", "box"].includes(state.tool)) end();
}

function holdSpace(isHeld) {
  isSpaceHeld = isHeld;
  drawPointer();
}

function pinch(id, place) {
  const other = [...fingers].find(([each]) => each !== id)[1];
  const before = fingers.get(id);
  zoomBy(distance(place, other) / (distance(before, other) || 1), other);
}

function buildTools() {
  const placeOf = (event) => {
    const { left, top } = canvas.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  };
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    fingers.set(event.pointerId, placeOf(event));
    drop();
    if (fingers.size > 1) return;
    moveTo(placeOf(event));
    const isOpposite = event.button === 2 || event.altKey;
    const opposite = state.tool === "remove" ? "keep" : "remove";
    begin(event.button === 1 || isSpaceHeld ? "pan" : isOpposite ? opposite : state.tool);
  };
  canvas.onpointermove = (event) => {
    if (fingers.size > 1 && fingers.has(event.pointerId)) pinch(event.pointerId, placeOf(event));
    else moveTo(placeOf(event));
    if (fingers.has(event.pointerId)) fingers.set(event.pointerId, placeOf(event));
  };
  canvas.onpointerup = canvas.onpointercancel = (event) => {
    fingers.delete(event.pointerId);
    if (event.type === "pointerup") end();
    else drop();
  };
  canvas.onpointerleave = () => {
    if (!gesture) pointer = null;
    drawPointer();
  };
  canvas.oncontextmenu = (event) => event.preventDefault();
  canvas.onkeydown = (event) => {
    if (event.key === "Enter" && !event.repeat) pressEnter(event);
  };
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    zoomBy(
      Math.exp(-clamp(event.deltaY * (event.ctrlKey ? 5 : 1), -120, 120) / 500),
      placeOf(event),
    );
  });
  addEventListener("keyup", (event) => event.key === " " && holdSpace(false));
  addEventListener("blur", () => holdSpace(false));
  new ResizeObserver(() => (camera.isFitted ? frame() : redraw())).observe(canvas);
}
