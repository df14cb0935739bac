// The photo, with renderings, poses or uncertainty over it.

const { width, height } = content;
const TINT_OPACITY = 150;
const OUTLINE = [12, 14, 18, 215];
// Lightness rises all the way, so the scale reads the same without hue.
const RAMP = [
  [40, 20, 100],
  [130, 40, 130],
  [215, 75, 100],
  [250, 155, 80],
  [252, 250, 170],
];
const MOST_DOUBT = 2 / 3;
const CLOUD_POSES = 160;

/** What the pixel under the pointer is, in the view that was drawn last. */
let describePixel = () => "";

function classesOf(chain, frame, labelling) {
  const classes = new Uint8Array(width * height);
  eachRun(chain, frame, labelling, (kind, start, stop) => kind && classes.fill(kind, start, stop));
  return classes;
}

/** Fill a canvas with colourAt(pixel), an RGBA colour or nothing, from every `stride`th pixel. */
function paint(canvas, stride, colourAt) {
  const image = new ImageData(Math.ceil(width / stride), Math.ceil(height / stride));
  for (let y = 0, at = 0; y < height; y += stride) {
    for (let x = 0; x < width; x += stride, at += 4) {
      const colour = colourAt(y * width + x);
      if (colour)
        for (let channel = 0; channel < 4; channel++) image.data[at + channel] = colour[channel];
    }
  }
  [canvas.width, canvas.height] = [image.width, image.height];
  canvas.getContext("2d").putImageData(image, 0, 0);
}

const tintsOf = (labelling, opacity) =>
  labelling.colours.map((colour, kind) => kind && [...colour, opacity]);

/** Outlines keep the classes apart for those who cannot tell the hues. */
function drawLabels(chain, frame, labelling) {
  const classes = classesOf(chain, frame, labelling);
  const tints = tintsOf(labelling, TINT_OPACITY);
  paint(byId("labels"), 1, (pixel) => {
    const kind = classes[pixel];
    const besideOther = pixel % width > 0 && classes[pixel - 1] !== kind;
    const belowOther = pixel >= width && classes[pixel - width] !== kind;
    return besideOther || belowOther ? OUTLINE : tints[kind];
  });
  describePixel = (pixel) => labelling.names[classes[pixel]];
}

function drawThumbnail(canvas, chain, frame, labelling) {
  const classes = classesOf(chain, frame, labelling);
  const tints = tintsOf(labelling, 255);
  paint(canvas, 3, (pixel) => tints[classes[pixel]]);
}

/** For each pixel, the share of a level's renderings that differ from its commonest class. */
function doubtOf(chains, level) {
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
  const doubt = new Float32Array(width * height).fill(1);
  for (const change of changes) {
    for (let pixel = 0, count = 0; pixel < doubt.length; pixel++) {
      count += change[pixel];
      doubt[pixel] = Math.min(doubt[pixel], 1 - count / total);
    }
  }
  return doubt;
}

function drawUncertainty(chains, level) {
  const doubt = doubtOf(chains, level);
  paint(byId("labels"), 1, (pixel) => {
    const place = Math.min(doubt[pixel] / MOST_DOUBT, 0.999) * (RAMP.length - 1);
    const [low, high] = RAMP.slice(Math.floor(place));
    const colour = low.map((value, channel) => value + (high[channel] - value) * (place % 1));
    return [...colour, 240 * Math.min(4 * place, 1)];
  });
  describePixel = (pixel) => `${Math.round(100 * doubt[pixel])}% disagree`;
}

/** A path for each bone that has joined the search by this frame. */
function bonesOf(chain, frame, attributes) {
  const point = (name) => ["x", "y"].map((axis) => seriesOf(`${name} ${axis}`, chain)[frame]);
  return content.bones
    .filter((bone) => bone.parts <= levelOfFrame[frame].parts)
    .map(({ ends, colour }) =>
      svg("path", { d: `M${ends.map(point).join("L")}`, stroke: rgb(colour), ...attributes }),
    );
}

function drawPose(chain, frame) {
  byId("pose").replaceChildren(
    ...bonesOf(chain, frame, { "stroke-width": 5.5, stroke: rgb(OUTLINE.slice(0, 3)) }),
    ...bonesOf(chain, frame, { "stroke-width": 2.5 }),
  );
}

function drawCloud(chains, level) {
  const every = Math.ceil((chains.length * level.count) / CLOUD_POSES);
  const frames = level.frames.filter((_, index) => index % every === 0);
  const style = { "stroke-opacity": 2.5 / Math.sqrt(chains.length * frames.length) };
  byId("cloud").replaceChildren(
    ...chains.flatMap((chain) => frames.flatMap((frame) => bonesOf(chain, frame, style))),
  );
}

function legendOf(view) {
  const key = (name, colour) =>
    html("li", {}, html("i", { style: `background: ${rgb(colour)}` }), name);
  if (view === "uncertainty") {
    const style = `background: linear-gradient(90deg, ${RAMP.map(rgb)})`;
    return [
      html("li", {}, "0%", html("i", { class: "ramp", style }), `${Math.round(100 * MOST_DOUBT)}%`),
      html("li", {}, "of this level's scenes disagree with the pixel's commonest label"),
    ];
  }
  if (view === "poses") {
    const sides = Object.entries(content.sides).map(([name, colour]) => key(name, colour));
    return [...sides, html("li", {}, "Thin lines are this level's poses in the ticked chains.")];
  }
  const { names, colours } = content.labellings[view] ?? { names: [] };
  return names.map((name, kind) => key(name, colours[kind])).slice(1);
}

/** Draw what stays the same all through a level. */
function setUpFigure({ view, compared, frame }) {
  byId("figure").dataset.view = view;
  byId("legend").replaceChildren(...legendOf(view));
  byId("cloud").replaceChildren();
  byId("pose").replaceChildren();
  paint(byId("labels"), width, () => null);
  describePixel = () => "";
  if (view === "poses") drawCloud(compared, levelOfFrame[frame]);
  if (view === "uncertainty") drawUncertainty(compared, levelOfFrame[frame]);
}

function drawFigure({ view, followed, frame }) {
  const labelling = content.labellings[view];
  if (labelling) drawLabels(followed, frame, labelling);
  if (labelling || view === "poses") drawPose(followed, frame);
  for (const [chain, canvas] of byId("chains").querySelectorAll("canvas").entries()) {
    drawThumbnail(canvas, chain, frame, labelling ?? content.labellings.clothing);
  }
  byId("figure").ariaLabel = `The photo in the ${view} view, for chain ${followed}`;
}

function buildFigure() {
  const [figure, pointed] = [byId("figure"), byId("pointed")];
  const [x0, y0, x1, y1] = content.window;
  byId("photo").src = content.photo;
  figure.style.setProperty("--aspect", width / height);
  for (const id of ["cloud", "pose"]) byId(id).setAttribute("viewBox", [x0, y0, x1 - x0, y1 - y0]);
  figure.onpointermove = (event) => {
    const box = figure.getBoundingClientRect();
    const x = clamp(Math.floor(((event.clientX - box.left) / box.width) * width), 0, width - 1);
    const y = clamp(Math.floor(((event.clientY - box.top) / box.height) * height), 0, height - 1);
    pointed.textContent = describePixel(y * width + x);
    pointed.hidden = !pointed.textContent;
  };
  figure.onpointerleave = () => (pointed.hidden = true);
}
