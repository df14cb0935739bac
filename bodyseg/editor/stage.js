// Drawing the photo, the results over it, and the user's marks over those.

const KEEP_COLOUR = [46, 204, 142];
const REMOVE_COLOUR = [240, 70, 90];
const JOINTS = [...new Set(content.bones.flatMap((bone) => bone.ends))];
const DIMMING = { pose: 0.3, doubt: 0.6 };
let isDrawingDue = false;

function colourOfLabel(label) {
  const { names, colours } = content.labellings.clothing;
  return { person: KEEP_COLOUR, background: REMOVE_COLOUR }[label] ?? colours[names.indexOf(label)];
}

/** The edge of a mask, in the photo's pixels, so that it is as fine at any zoom. */
function edgeOf({ maps, window: [x0, y0, x1, y1] }) {
  const [{ bytes, width, height }, edge, scaled] = [maps.mask, new Path2D(), new Path2D()];
  const at = (x, y) => (x >= 0 && x < width && y >= 0 && y < height ? bytes[y * width + x] : 0);
  const tops = new Int32Array(width + 1).fill(-1); // where each column's open side began
  const segment = (fromX, fromY, toX, toY) => {
    edge.moveTo(fromX, fromY);
    edge.lineTo(toX, toY);
  };
  for (let y = 0; y <= height; y++) {
    for (let x = 0, left = -1; x <= width; x++) {
      const here = at(x, y);
      const [isTop, isSide] = [here !== at(x, y - 1), here !== at(x - 1, y)];
      if (isTop !== left >= 0) {
        if (!isTop) segment(left, y, x, y);
        left = isTop ? x : -1;
      }
      if (isSide !== tops[x] >= 0) {
        if (!isSide) segment(x, tops[x], x, y);
        tops[x] = isSide ? y : -1;
      }
    }
  }
  scaled.addPath(edge, new DOMMatrix([(x1 - x0) / width, 0, 0, (y1 - y0) / height, x0, y0]));
  return scaled;
}

/** Draw one of an answer's maps in its place. `key` stands for the tints. */
function drawMap(pen, answer, name, key, tints, outline) {
  const [{ bytes, width }, [x0, y0, x1, y1]] = [answer.maps[name], answer.window];
  const picture = answer.once(key, () => paint(html("canvas", {}), bytes, width, tints, outline));
  pen.drawImage(picture, x0, y0, x1 - x0, y1 - y0);
}

function drawLayers(pen, answer, index) {
  const [{ view }, colour] = [state, colourOfPerson(index)];
  const labelling = content.labellings[view];
  if (view === "mask") {
    drawMap(pen, answer, "mask", `${colour}`, tintsOf({ colours: [colour, colour] }, 85));
  }
  if (view === "doubt") drawMap(pen, answer, "doubt", view, DOUBT_TINTS);
  if (labelling) drawMap(pen, answer, view, view, tintsOf(labelling), OUTLINE);
  if (view !== "mask") return;
  const isChosen = index === state.chosen;
  pen.strokeStyle = isChosen ? "#fff" : rgb(colour);
  Object.assign(pen, { lineWidth: 1.4 / camera.zoom, lineCap: "square" });
  pen.stroke(answer.once("edge", () => edgeOf(answer)));
}

/** The real cut-out once it has come, and until then the photo under the masks, on a chequerboard. */
function drawCutout(pen, { picture, size, cutout }) {
  const { person, garment } = cutChoice();
  if (cutout?.picture && cutout.key === cutKey()) {
    pen.drawImage(cutout.picture, 0, 0, ...size);
  } else {
    const { names } = content.labellings.garments;
    const tints = pixelsOf(
      names.map((name, kind) => [0, 0, 0, 255 * (garment ? name === garment : kind > 0)]),
    );
    for (const [index, answer] of drawnAnswers().entries()) {
      if (!answer || (person ?? index) !== index) continue;
      drawMap(pen, answer, garment ? "garments" : "mask", `stencil ${garment}`, tints);
    }
    pen.globalCompositeOperation = "source-in";
    pen.drawImage(picture, 0, 0, ...size);
  }
  const squares = paint(
    html("canvas", {}),
    [0, 1, 1, 0],
    2,
    pixelsOf([
      [250, 250, 250, 255],
      [214, 217, 223, 255],
    ]),
  );
  pen.fillStyle = pen.createPattern(squares, "repeat");
  pen.fillStyle.setTransform(new DOMMatrix().scale(10 / camera.zoom));
  Object.assign(pen, {
    globalCompositeOperation: "destination-over",
    imageSmoothingEnabled: false,
  });
  pen.fillRect(0, 0, ...size);
}

/** A picture of the canvas's size, painted again only when the camera or what it shows changes. */
class Backing {
  canvas = html("canvas", {});
  key = [];

  drawOn(pen, shown, paintWith) {
    const { width, height } = canvas;
    const key = [camera.zoom, camera.x, camera.y, width, height, ...shown];
    if (key.length !== this.key.length || key.some((each, index) => each !== this.key[index])) {
      this.key = key;
      const own = Object.assign(this.canvas, { width, height }).getContext("2d");
      own.scale(devicePixelRatio, devicePixelRatio);
      own.transform(camera.zoom, 0, 0, camera.zoom, camera.x, camera.y);
      paintWith(own);
    }
    pen.save();
    pen.resetTransform();
    pen.drawImage(this.canvas, 0, 0);
    pen.restore();
  }
}

const [photoBacking, sceneBacking] = [new Backing(), new Backing()];

function drawScene(pen, { picture, size }) {
  photoBacking.drawOn(pen, [picture], (own) => {
    own.imageSmoothingQuality = "medium";
    own.drawImage(picture, 0, 0, ...size);
  });
  pen.fillStyle = `rgb(10 12 16 / ${DIMMING[state.view] ?? 0})`;
  if (state.view in DIMMING) pen.fillRect(0, 0, ...size);
  for (const [index, answer] of drawnAnswers().entries()) {
    pen.globalAlpha = index === state.chosen ? 1 : 0.7;
    if (answer) drawLayers(pen, answer, index);
  }
}

function drawPhoto(pen, sheet) {
  const isCutOut = state.view === "cutout" && sheet.isReady;
  const cut = isCutOut ? [cutKey(), cutAddress(), sheet.cutout?.picture] : [];
  const shown = [sheet.picture, state.view, state.chosen, ...cut, ...drawnAnswers()];
  sceneBacking.drawOn(pen, shown, (own) => (isCutOut ? drawCutout : drawScene)(own, sheet));
}

function drawDot(pen, [x, y], radius, fill, rim = "#fff") {
  Object.assign(pen, { fillStyle: fill, strokeStyle: rim, lineWidth: 1.5 });
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fill();
  pen.stroke();
}

/** A point carries a plus or a minus, so that keep and remove differ in more than hue. */
function drawMark(pen, label, stroke) {
  const [points, colour] = [stroke.map(toScreen), rgb(colourOfLabel(label))];
  const [[x, y]] = points;
  strokeLine(pen, points, "#fff", 8);
  strokeLine(pen, points, colour, 5);
  drawDot(pen, [x, y], 7, colour);
  if (label === "person")
    strokeLine(
      pen,
      [
        [x, y - 3],
        [x, y + 3],
      ],
      "#000",
      1.6,
    );
  if (["person", "background"].includes(label))
    strokeLine(
      pen,
      [
        [x - 3, y],
        [x + 3, y],
      ],
      "#000",
      1.6,
    );
}

/** A person's joints, with those that were placed or are in hand where the user has them. */
function jointsOf(index) {
  const placed = { ...state.sheet.people[index].hints.keypoints };
  if (gesture?.joint !== undefined && index === state.chosen) {
    placed[hintName(gesture.joint)] = gesture.path.at(-1);
  }
  return (drawnAnswers()[index]?.keypoints ?? []).map((point, keypoint) => {
    const own = placed[hintName(keypoint)];
    return own ? [...own, 1] : point;
  });
}

/** A joint beyond the frame has its handle on the frame, from where it can be dragged in. */
function drawJoints(pen, index) {
  const [points, { keypoints = {} }] = [jointsOf(index), state.sheet.people[index].hints];
  pen.save();
  pen.beginPath();
  pen.rect(camera.x, camera.y, ...state.sheet.size.map((side) => side * camera.zoom));
  pen.clip();
  drawPose(pen, points.map(toScreen), index === state.chosen ? 3 : 2);
  pen.restore();
  for (const joint of points.length && state.tool === "joints" ? JOINTS : []) {
    const isVisible = points[joint][2] >= 0.5;
    const fill = hintName(joint) in keypoints ? rgb(KEEP_COLOUR) : isVisible ? "#fff" : BACKDROP;
    drawDot(pen, toScreen(insidePhoto(points[joint])), 5.5, fill, isVisible ? BACKDROP : "#fff");
  }
}

function drawBox(pen, box, colour) {
  const corners = cornersOf(box).map(toScreen);
  strokeLine(pen, [...corners, corners[0]], "#000a", 3.5);
  strokeLine(pen, [...corners, corners[0]], rgb(colour), 1.5);
  for (const corner of corners) drawDot(pen, corner, 5, rgb(colour));
}

function drawNumber(pen, index, [x0, y0, x1]) {
  const [x, y] = toScreen([(x0 + x1) / 2, y0]);
  const place = [x, Math.max(y - 14, camera.y + 12)];
  const isChosen = index === state.chosen;
  drawDot(pen, place, 10, rgb(colourOfPerson(index)), isChosen ? "#fff" : BACKDROP);
  Object.assign(pen, { fillStyle: "#000", textAlign: "center", font: "bold 12px sans-serif" });
  pen.fillText(index + 1, place[0], place[1] + 4);
}

function drawCorrections(pen, { people }) {
  for (const [index, { hints }] of people.entries()) {
    const box = boxOf(index);
    pen.globalAlpha = index === state.chosen ? 1 : 0.6;
    if (state.view === "pose") drawJoints(pen, index);
    if (box && state.tool === "box" && gesture?.person !== index) {
      drawBox(pen, box, colourOfPerson(index));
    }
    if (["photo", "cutout"].includes(state.view) && state.tool !== "erase") continue;
    if (box && people.length > 1) drawNumber(pen, index, box);
    if (index !== state.chosen || state.other) continue;
    for (const [label, strokes] of strokesOf(hints)) {
      for (const stroke of strokes) drawMark(pen, label, stroke);
    }
    for (const point of state.tool === "erase" ? Object.values(hints.keypoints ?? {}) : []) {
      drawDot(pen, toScreen(point), 5.5, rgb(KEEP_COLOUR), BACKDROP);
    }
  }
  pen.globalAlpha = 1;
  gesture?.draw?.(pen);
}

/** Once zooming stretches a holder's picture, fetch it with all its pixels. */
async function enlarge(holder, address) {
  const [{ picture }, [width]] = [holder, state.sheet.size];
  const isStretched = camera.zoom * devicePixelRatio * width > 1.2 * picture.width;
  if (camera.isFitted || !isStretched || picture.width === width || picture.isLargest) return;
  picture.isLargest = true;
  const large = await askForPicture(address).catch(() => picture);
  if (holder.picture === picture) holder.picture = Object.assign(large, { isLargest: true });
  redraw();
}

function draw() {
  isDrawingDue = false;
  const [{ sheet }, pen] = [state, canvas.getContext("2d")];
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) =>
    Math.round(side * devicePixelRatio),
  );
  if (canvas.width === width && canvas.height === height) pen.reset();
  else Object.assign(canvas, { width, height });
  byId("zoom").hidden = !sheet?.picture;
  if (!sheet?.picture) return;
  pen.scale(devicePixelRatio, devicePixelRatio);
  drawPhoto(pen, sheet);
  drawCorrections(pen, sheet);
  drawPointer();
  byId("fit").textContent = `${Math.round(100 * camera.zoom)}%`;
  const isReal = state.view === "cutout" && sheet.cutout?.picture && sheet.cutout.key === cutKey();
  if (isReal) enlarge(sheet.cutout, cutAddress());
  else enlarge(sheet, `${sheet.row.id}/picture?large`);
}

function redraw() {
  if (!isDrawingDue) requestAnimationFrame(draw);
  isDrawingDue = true;
}
