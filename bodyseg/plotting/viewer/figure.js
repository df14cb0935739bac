// The two pictures: the result, and beside it a sample or what the samples show together.

const { width, height } = content;
const MOST_DOUBT = 2 / 3;
const CLOUD_POSES = 160;
const SHARPNESS = 2; // poses and saved frames have this many pixels for each of a rendering's

/** The photo under a canvas each for labels, a cloud of poses, and one pose. */
class Figure {
  constructor(id) {
    this.element = byId(id);
    this.photo = html("img", { src: content.photo, alt: "" });
    [this.labels, this.cloud, this.pose] = ["labels", "cloud", "pose"].map((name) =>
      html("canvas", { class: name }),
    );
    this.layers = [this.photo, this.labels, this.cloud, this.pose];
    this.picture = html("div", { class: "picture", role: "img" }, ...this.layers);
    this.caption = [html("strong", {}), html("span", {})];
    this.element.append(
      html("figcaption", {}, ...this.caption),
      html("div", { class: "room" }, this.picture),
    );
  }

  clear() {
    for (const canvas of this.layers.slice(1)) canvas.width = 0;
    this.describe = () => "";
  }

  setCaption(...texts) {
    for (const [index, text] of texts.entries()) this.caption[index].textContent = text;
    this.picture.ariaLabel = texts.join(": ");
  }

  showClasses(classes, labelling) {
    paint(this.labels, classes, width, tintsOf(labelling), OUTLINE);
    this.describe = (pixel) => labelling.names[classes[pixel]];
  }

  showDoubt(doubt, describe) {
    paint(this.labels, doubt, width, DOUBT_TINTS);
    this.describe = describe;
  }

  /** A pen for a cleared canvas, which counts the photo's pixels; and one line's width in them. */
  penFor(canvas) {
    const [x0, y0, x1, y1] = content.window;
    [canvas.width, canvas.height] = [SHARPNESS * width, SHARPNESS * height];
    const pen = canvas.getContext("2d");
    pen.scale(canvas.width / (x1 - x0), canvas.height / (y1 - y0));
    pen.translate(-x0, -y0);
    return [pen, (x1 - x0) / width];
  }

  showPose(points) {
    const [pen, unit] = this.penFor(this.pose);
    drawPose(pen, points, 2.5 * unit);
  }

  /** What the pixel at a place on the screen is; nothing beyond the picture. */
  describeAt({ clientX, clientY }) {
    const box = this.picture.getBoundingClientRect();
    const x = Math.floor(((clientX - box.left) / box.width) * width);
    const y = Math.floor(((clientY - box.top) / box.height) * height);
    return x >= 0 && x < width && y >= 0 && y < height ? this.describe(y * width + x) : "";
  }
}

const figures = { result: new Figure("result"), sample: new Figure("sample") };
let pointer = null;

function classesOf(chain, frame, labelling) {
  const classes = new Uint8Array(width * height);
  eachRun(chain, frame, labelling, (kind, start, stop) => kind && classes.fill(kind, start, stop));
  return classes;
}

/** For each pixel, the share of a level's renderings that differ from its commonest class. */
function disagreementOf(chains, level) {
  const labelling = content.labellings.clothing;
  const changes = labelling.names.map(() => new Int32Array(width * height + 1));
  for (const chain of chains) {
    for (const frame of level.frames) {
      eachRun(chain, frame, labelling, (kind, start, stop) => {
        changes[kind][start]++;
        changes[kind][stop]--;
      });
    }
  }
  const total = chains.length * level.count;
  const shares = new Float32Array(width * height).fill(1);
  for (const change of changes) {
    for (let pixel = 0, count = 0; pixel < shares.length; pixel++) {
      count += change[pixel];
      shares[pixel] = Math.min(shares[pixel], 1 - count / total);
    }
  }
  return shares;
}

/** The keypoints that have joined the search by this frame. */
const poseOf = (chain, frame) =>
  content.keypoints.map(
    (name, keypoint) =>
      content.firstLevels[keypoint] <= levelOfFrame[frame].parts &&
      ["x", "y"].map((axis) => seriesOf(`${name} ${axis}`, chain)[frame]),
  );

function drawCloud(chains, level) {
  const every = Math.ceil((chains.length * level.count) / CLOUD_POSES);
  const frames = level.frames.filter((_, index) => index % every === 0);
  const [pen, unit] = figures.sample.penFor(figures.sample.cloud);
  pen.globalAlpha = Math.min(2 / Math.sqrt(frames.length), 0.8);
  for (const frame of frames) {
    for (const chain of chains) {
      eachBone(poseOf(chain, frame), (ends) => strokeLine(pen, ends, rgb(colourOf(chain)), unit));
    }
  }
}

const chainKeys = (chains) =>
  chains.map((chain) => keyTo(`chain ${numberOf(chain)}`, colourOf(chain), "line"));

function legendOf({ view, compared }) {
  if (view === "uncertainty") return [doubtKey()];
  if (view === "poses") return chainKeys(compared);
  return view in content.labellings ? [...classKeys(content.labellings[view]), ...sideKeys()] : [];
}

function setUpResult(view) {
  const [{ result }, { isVote, keypoints }, map] = [figures, content.result, resultMaps[view]];
  const note = view === "uncertainty" ? "its doubt about the mask" : "what bodyseg returned";
  if (isVote) result.setCaption("Vote of the samples", "the trace does not hold its result");
  else result.setCaption("Result", note);
  if (view === "uncertainty") result.showDoubt(map, (at) => `${numeral(map[at] / 2.55)}% unsure`);
  else if (map) result.showClasses(map, content.labellings[view]);
  if (view !== "uncertainty" && view !== "photo") result.showPose(keypoints);
}

/** Draw what stays the same all through a level. */
function setUpFigures(state) {
  const [{ view, layout, compared }, level] = [state, levelOfFrame[state.frame]];
  byId("stage").dataset.view = view;
  byId("legend").replaceChildren(...legendOf(state));
  for (const [name, figure] of Object.entries(figures)) {
    figure.clear();
    figure.element.hidden = layout !== "both" && layout !== name;
  }
  setUpResult(view);
  if (view === "poses") drawCloud(compared, level);
  if (view === "uncertainty") {
    const shares = disagreementOf(compared, level);
    const doubt = new Uint8ClampedArray(shares.map((share) => (255 * share) / MOST_DOUBT));
    figures.sample.showDoubt(doubt, (at) => `${numeral(100 * shares[at])}% of samples disagree`);
  }
}

function sampleCaption({ view, followed, frame }) {
  const noun = levelOfFrame[frame] === content.levels.at(-1) ? "Sample" : "Warm-up sample";
  if (view === "photo") return ["Photo", "the window that was sampled"];
  if (view === "uncertainty") return [`${noun}s`, "where the ticked chains' labels differ"];
  if (view === "poses") return [`${noun}s`, "of the ticked chains"];
  const step = numeral(content.steps[frame]);
  return [noun, `one rough guess: chain ${numberOf(followed)}, step ${step}`];
}

function drawFigures(state) {
  const { view, followed, frame } = state;
  const labelling = content.labellings[view];
  figures.sample.setCaption(...sampleCaption(state));
  if (labelling) {
    figures.sample.showClasses(classesOf(followed, frame, labelling), labelling);
    figures.sample.showPose(poseOf(followed, frame));
  } else if (view === "poses") {
    const [pen, unit] = figures.sample.penFor(figures.sample.pose);
    for (const [colour, line] of [
      ["#fff", 4.5],
      [rgb(colourOf(followed)), 2.8],
    ]) {
      eachBone(poseOf(followed, frame), (ends) => strokeLine(pen, ends, colour, line * unit));
    }
  }
  const small = labelling ?? content.labellings.clothing;
  for (const [chain, canvas] of byId("chains").querySelectorAll("canvas").entries()) {
    paint(canvas, classesOf(chain, frame, small), width, tintsOf(small, 255));
  }
  drawReading();
}

function drawReading() {
  const readings = Object.values(figures).map((figure) => pointer && figure.describeAt(pointer));
  byId("pointed").textContent = readings.find(Boolean) ?? "";
  byId("pointed").hidden = !byId("pointed").textContent;
}

/** Download the pictures that are showing, each under its caption. */
function saveFrame({ view, followed, frame }) {
  const shown = Object.values(figures).filter((figure) => !figure.element.hidden);
  const [wide, high, top] = [SHARPNESS * width, SHARPNESS * height, 64];
  const pitch = Math.max(wide, 340) + 8;
  const canvas = html("canvas", { width: shown.length * pitch - 8, height: top + high });
  const pen = canvas.getContext("2d");
  pen.fillStyle = BACKDROP;
  pen.fillRect(0, 0, canvas.width, canvas.height);
  for (const [index, { layers, caption, photo }] of shown.entries()) {
    for (const layer of layers.filter((layer) => layer.width)) {
      pen.filter = layer === photo ? getComputedStyle(photo).filter : "none";
      pen.drawImage(layer, index * pitch + (pitch - 8 - wide) / 2, top, wide, high);
    }
    Object.assign(pen, { filter: "none", fillStyle: "#fff" });
    for (const [row, font] of ["bold 20px", "16px"].entries()) {
      pen.font = `${font} ${getComputedStyle(document.body).fontFamily}`;
      pen.fillText(caption[row].textContent, index * pitch + 12, 28 + 24 * row, pitch - 32);
    }
  }
  const stem = content.name.replace(/\.[^.]*$/, "") || "photo";
  const name = `${stem}-${view}-chain-${numberOf(followed)}-frame-${frame}.png`;
  canvas.toBlob((blob) => download(blob, name));
}

function buildFigures() {
  const stage = byId("stage");
  stage.style.setProperty("--aspect", width / height);
  const point = (event) => {
    pointer = event;
    drawReading();
  };
  stage.onpointermove = stage.onpointerdown = point;
  // A finger leaves as it lifts, and its reading should stay.
  stage.onpointerleave = (event) => event.pointerType === "touch" || point(null);
}
