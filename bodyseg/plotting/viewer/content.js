// What content.py embedded, and the means to read it.

const byId = (id) => document.getElementById(id);
const content = JSON.parse(byId("content").textContent);

async function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).arrayBuffer();
}

const range = (count, first = 0) => Array.from({ length: count }, (_, index) => first + index);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const rgb = (colour) => `rgb(${colour.join(" ")})`;

const runs = new Uint32Array(await unpack(content.runs));
const values = new Float32Array(await unpack(content.values));
const valueNames = Object.values(content.families).flat();
const frameCount = content.steps.length;
const allChains = range(content.chains);
const levelOfFrame = content.levels.flatMap((level) => Array(level.count).fill(level));
for (const [index, level] of content.levels.entries()) {
  level.index = index;
  level.frames = range(level.count, levelOfFrame.indexOf(level));
}

/** One chain's value of a quantity in every frame. */
function seriesOf(name, chain) {
  const start = (valueNames.indexOf(name) * content.chains + chain) * frameCount;
  return values.subarray(start, start + frameCount);
}

/** Call visit(class, first pixel, last pixel + 1) for each run of one rendering. */
function eachRun(chain, frame, labelling, visit) {
  const index = chain * frameCount + frame;
  let start = 0;
  for (const run of runs.subarray(content.runStarts[index], content.runStarts[index + 1])) {
    const stop = start + (run >>> 8);
    visit(labelling.classOfCode[run & 255], start, stop);
    start = stop;
  }
}

/** Strings among the children become text, never markup. */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const html = (tag, attributes, ...children) =>
  filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS(byId("pose").namespaceURI, tag), attributes, children);
