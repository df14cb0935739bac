// Painting classes, doubt and poses on canvases, and the keys to their colours.

const TINT_OPACITY = 150;
const OUTLINE = [12, 14, 18, 215];
const BACKDROP = "#0a0c10";
// Lightness rises all the way, so the scale reads the same without hue.
const RAMP = [
  [40, 20, 100],
  [130, 40, 130],
  [215, 75, 100],
  [250, 155, 80],
  [252, 250, 170],
];

/** RGBA colours as whole pixels of an ImageData. */
const pixelsOf = (colours) => new Uint32Array(Uint8ClampedArray.from(colours.flat()).buffer);

/** The colours of a labelling's classes. The first is the background, which stays clear. */
const tintsOf = ({ colours }, opacity = TINT_OPACITY) =>
  pixelsOf(colours.map((colour, kind) => (kind ? [...colour, opacity] : [0, 0, 0, 0])));

/** From 0, sure and clear, to 255, unsure. */
const DOUBT_TINTS = pixelsOf(
  range(256).map((doubt) => {
    const place = (doubt / 256) * (RAMP.length - 1);
    const [low, high] = RAMP.slice(Math.floor(place));
    const colour = low.map((value, channel) => value + (high[channel] - value) * (place % 1));
    return [...colour, 240 * Math.min(4 * place, 1)];
  }),
);

/**
 * Fill a canvas with the tints of a map's bytes, `width` to a row.
 * An outline keeps classes apart for those who cannot tell the hues.
 */
function paint(canvas, bytes, width, tints, outline) {
  const image = new ImageData(width, bytes.length / width);
  const [pixels, [line]] = [new Uint32Array(image.data.buffer), pixelsOf([outline ?? OUTLINE])];
  for (let start = 0; start < bytes.length; start += width) {
    for (let at = start; at < start + width; at++) {
      const byte = bytes[at];
      const isEdge =
        outline &&
        ((at > start && bytes[at - 1] !== byte) || (start && bytes[at - width] !== byte));
      pixels[at] = isEdge ? line : tints[byte];
    }
  }
  [canvas.width, canvas.height] = [image.width, image.height];
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

function strokeLine(pen, points, colour, width) {
  Object.assign(pen, {
    strokeStyle: colour,
    lineWidth: width,
    lineCap: "round",
    lineJoin: "round",
  });
  pen.beginPath();
  for (const [x, y] of points.length > 1 ? points : [points[0], points[0]]) pen.lineTo(x, y);
  pen.stroke();
}

/** Call draw(ends, bone) for each bone whose two keypoints have a place. */
function eachBone(points, draw) {
  for (const bone of content.bones) {
    const ends = bone.ends.map((keypoint) => points[keypoint]);
    if (ends.every(Boolean)) draw(ends, bone);
  }
}

/** `points` has x, y and perhaps the chance of being visible. Hidden joints get thin bones. */
function drawPose(pen, points, width) {
  const widthOf = (ends) => (ends.some((end) => end[2] < 0.5) ? width / 2 : width);
  const ink = rgb(OUTLINE.slice(0, 3));
  eachBone(points, (ends) => strokeLine(pen, ends, ink, 2.2 * widthOf(ends)));
  eachBone(points, (ends, { colour }) => strokeLine(pen, ends, rgb(colour), widthOf(ends)));
}

const swatch = (colour, shape = "") =>
  html("i", { class: `swatch ${shape}`, style: `background: ${rgb(colour)}` });
const keyTo = (name, colour, shape) => html("li", {}, swatch(colour, shape), name);
const classKeys = ({ names, colours }) =>
  names.map((name, kind) => keyTo(name, colours[kind])).slice(1);
const sideKeys = () => Object.entries(content.sides).map((side) => keyTo(...side, "line"));

function doubtKey() {
  const style = `background: linear-gradient(90deg, ${BACKDROP}, ${RAMP.map(rgb)})`;
  return html("li", {}, "sure", html("i", { class: "swatch ramp", style }), "unsure");
}
