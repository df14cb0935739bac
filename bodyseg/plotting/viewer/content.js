// What content.py embedded, and the means to read it.

const runs = new Uint32Array(await unpack(content.runs));
const values = new Float32Array(await unpack(content.values));
const valueNames = Object.values(content.families).flat();
const frameCount = content.steps.length;
const allChains = range(content.chainNumbers.length);
const levelOfFrame = content.levels.flatMap((level) => Array(level.count).fill(level));
for (const [index, level] of content.levels.entries()) {
  level.index = index;
  level.frames = range(level.count, levelOfFrame.indexOf(level));
}
const resultMaps = {};
for (const [view, text] of Object.entries(content.result.maps)) {
  resultMaps[view] = new Uint8Array(await unpack(text));
}

const numberOf = (chain) => content.chainNumbers[chain];
const colourOf = (chain) => content.chainColours[chain];

function titleOf(level) {
  const warmups = content.levels.length - 1;
  return level.index < warmups ? `Warm-up ${level.index + 1}/${warmups}: ${level.name}` : "Samples";
}

/** One chain's value of a quantity in every frame. */
function seriesOf(name, chain) {
  const start = (valueNames.indexOf(name) * allChains.length + chain) * frameCount;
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
