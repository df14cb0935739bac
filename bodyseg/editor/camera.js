// Where the photo lies on its canvas: zoom and pan.

const canvas = byId("canvas");
const camera = { zoom: 1, x: 0, y: 0, isFitted: true }; // screen = photo × zoom + (x, y)
const MOST_ZOOM = 24;
const MARGIN = 14;

const toScreen = ([x, y, ...rest]) => [
  x * camera.zoom + camera.x,
  y * camera.zoom + camera.y,
  ...rest,
];
const toPhoto = ([x, y]) => [(x - camera.x) / camera.zoom, (y - camera.y) / camera.zoom];
const insidePhoto = (point) =>
  tenths(state.sheet.size.map((side, axis) => clamp(point[axis], 0, side - 0.1)));
const cornersOf = ([x0, y0, x1, y1]) => [
  [x0, y0],
  [x1, y0],
  [x1, y1],
  [x0, y1],
];

const zoomToHold = (width, height) =>
  Math.min((canvas.clientWidth - 2 * MARGIN) / width, (canvas.clientHeight - 2 * MARGIN) / height);

/** Show a rectangle of the photo; by default, all of it. */
function frame(box) {
  if (!state.sheet?.size) return;
  const [x0, y0, x1, y1] = box ?? [0, 0, ...state.sheet.size];
  const zoom = Math.min(zoomToHold(x1 - x0, y1 - y0) * (box ? 0.85 : 1), MOST_ZOOM);
  const [x, y] = [canvas.clientWidth - zoom * (x0 + x1), canvas.clientHeight - zoom * (y0 + y1)];
  Object.assign(camera, { zoom, x: x / 2, y: y / 2, isFitted: !box });
  redraw();
}

/** Some of the photo always stays in sight. */
function pan(dx, dy) {
  if (!state.sheet.size) return;
  const [width, height] = state.sheet.size.map((side) => side * camera.zoom);
  camera.x = clamp(camera.x + dx, 60 - width, canvas.clientWidth - 60);
  camera.y = clamp(camera.y + dy, 60 - height, canvas.clientHeight - 60);
  camera.isFitted = false;
  redraw();
}

function zoomBy(factor, [x, y] = [canvas.clientWidth / 2, canvas.clientHeight / 2]) {
  if (!state.sheet.size) return;
  const least = Math.min(zoomToHold(...state.sheet.size), MOST_ZOOM);
  if (camera.zoom * factor <= least) return frame();
  const gain = Math.min(factor, MOST_ZOOM / camera.zoom);
  camera.zoom *= gain;
  pan((x - camera.x) * (1 - gain), (y - camera.y) * (1 - gain));
}
