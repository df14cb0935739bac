// The plots against time, which share one cursor, and the bars of acceptance.

const PLOT_MARGIN = 6;
const STEP_LABEL_WIDTH = 56;
const LETTER_WIDTH = 7;

/** Round values between two ends: at least `least`, where the steps of 1, 2 and 5 allow. */
function ticksBetween(low, high, least, finest = 0) {
  const power = 10 ** Math.ceil(Math.log10(high - low));
  const steps = [1, 0.5, 0.2, 0.1, 0.05, 0.02, 0.01].map((share) =>
    Math.max(share * power, finest),
  );
  const countAt = (step) => Math.floor(high / step) - Math.ceil(low / step) + 1;
  const step = steps.find((step) => countAt(step) >= least) ?? steps.at(-1);
  return range(countAt(step), Math.ceil(low / step)).map((index) => index * step);
}

function limitsOf(name, chains, frames) {
  const seen = chains.flatMap((chain) => {
    const series = seriesOf(name, chain);
    return frames.map((frame) => series[frame]).filter(Number.isFinite);
  });
  const [low, high] = [Math.min(...seen), Math.max(...seen)];
  return high - low > 0.01 ? [low, high] : [(seen[0] ?? 0) - 1, (seen[0] ?? 0) + 1];
}

class Plot {
  constructor(id, seek) {
    this.element = byId(`${id}-plot`);
    this.reading = byId(`${id}-reading`);
    this.isScore = id === "term";
    this.element.onpointerdown = (event) => {
      this.element.setPointerCapture(event.pointerId);
      this.element.onpointermove(event);
    };
    this.element.onpointermove = (event) => {
      if (!this.element.hasPointerCapture(event.pointerId)) return;
      const box = this.element.getBoundingClientRect();
      seek(Math.floor(((event.clientX - box.left) / box.width) * frameCount));
    };
  }

  x(frame) {
    return ((frame + 0.5) / frameCount) * this.box.width;
  }

  y(value, level) {
    const [low, high] = this.limits[level.index];
    const share = Number.isFinite(value) ? (high - value) / (high - low) : 1;
    return PLOT_MARGIN + share * (this.box.height - 2 * PLOT_MARGIN);
  }

  setUp(name, { compared, followed, frame }) {
    const isViewpoint = name === "viewpoint";
    const current = levelOfFrame[frame];
    this.name = name;
    this.unit = isViewpoint || name.startsWith("angle") ? "°" : "";
    this.box = this.element.getBoundingClientRect();
    // Each level scores other things, so its scores have a scale of their own. Otherwise,
    // leaving out the earlier levels keeps their wide search from flattening the later ones.
    const onward = range(frameCount).slice(current.frames[0]);
    this.limits = content.levels.map((level) =>
      isViewpoint
        ? [content.viewpoints[0], content.viewpoints.at(-1)]
        : limitsOf(name, [...compared, followed], this.isScore ? level.frames : onward),
    );
    const ticks = isViewpoint
      ? content.viewpoints.filter((degrees) => degrees % 90 === 0)
      : ticksBetween(...this.limits[current.index], 3);
    const others = compared
      .filter((chain) => chain !== followed)
      .map((chain) => this.line(chain, "line"));
    this.dot = svg("circle", { r: 5, fill: rgb(colourOf(followed)) });
    this.cursor = svg("g", { class: "cursor" }, svg("line", { y2: this.box.height }), this.dot);
    this.element.ariaLabel = `Plot of ${name} through the run`;
    this.element.replaceChildren(
      ...content.levels.map((level) => this.band(level, level === current)),
      ...ticks.flatMap((tick) => this.tick(tick, current)),
      svg("text", { x: -12, y: this.box.height + 13 }, "step"),
      svg("g", { class: "steps" }, ...this.stepAxis()),
      svg("svg", {}, ...others, this.line(followed, "line followed")), // clips them
      this.cursor,
    );
  }

  band(level, isCurrent) {
    return svg("rect", {
      class: isCurrent ? "band current" : "band",
      x: this.x(level.frames[0] - 0.5) + 1,
      width: Math.max((level.count / frameCount) * this.box.width - 2, 0),
      height: this.box.height,
      rx: 5,
    });
  }

  /** A grid line spans only the frames that its scale holds for. */
  tick(value, level) {
    const frames = this.isScore ? level.frames : [0, frameCount - 1];
    const [x1, x2] = [this.x(frames[0] - 0.5), this.x(frames.at(-1) + 0.5)];
    const y = this.y(value, level);
    return [
      svg("line", { class: "grid", x1, x2, y1: y, y2: y }),
      svg("text", { x: -6, y }, numeral(value, 3) + this.unit),
    ];
  }

  /** The samples' steps, and under each warm-up level that has room the number of its own. */
  stepAxis() {
    const [{ frames }, { height }] = [content.levels.at(-1), this.box];
    const label = (x, text) => svg("text", { x, y: height + 13 }, text);
    const span = (level) => (level.count / frameCount) * this.box.width;
    const steps = [0, ...frames.map((frame) => content.steps[frame])];
    const places = [this.x(frames[0] - 0.5), ...frames.map((frame) => this.x(frame))];
    const room = Math.floor(span(content.levels.at(-1)) / STEP_LABEL_WIDTH / 2);
    const marks = ticksBetween(0, steps.at(-1), Math.max(room, 2), 1).flatMap((step) => {
      const next = Math.max(
        steps.findIndex((other) => other >= step),
        1,
      );
      const behind = (steps[next] - step) / (steps[next] - steps[next - 1]);
      const [x, text] = [places[next] - behind * (places[next] - places[next - 1]), numeral(step)];
      const middle = Math.min(x, this.box.width + 10 - (LETTER_WIDTH * text.length) / 2);
      return [svg("line", { x1: x, x2: x, y1: height, y2: height + 4 }), label(middle, text)];
    });
    const counts = content.levels.slice(0, -1).flatMap((level) => {
      const text = `+${numeral(content.steps[level.frames.at(-1)])}`;
      const middle = this.x(level.frames[0] - 0.5) + span(level) / 2;
      return span(level) > LETTER_WIDTH * (text.length + 1) ? label(middle, text) : [];
    });
    return [...counts, ...marks];
  }

  line(chain, kind) {
    const series = seriesOf(this.name, chain);
    const pieces = content.levels.map((level) =>
      level.frames.map((frame) => [this.x(frame), this.y(series[frame], level)]).join("L"),
    );
    const d = pieces.map((piece) => `M${piece}h0`).join("");
    return svg("path", { class: kind, d, stroke: rgb(colourOf(chain)) });
  }

  draw({ followed, frame }) {
    const value = seriesOf(this.name, followed)[frame];
    this.cursor.setAttribute("transform", `translate(${this.x(frame)})`);
    this.dot.setAttribute("cy", this.y(value, levelOfFrame[frame]));
    this.reading.textContent = numeral(value, Math.abs(value) < 10 ? 2 : 1) + this.unit;
  }
}

function setUpMoves({ compared, frame }) {
  const { tallies } = levelOfFrame[frame];
  byId("moves").replaceChildren(
    ...content.moveNames.map((name, move) => {
      const [tried, accepted] = [0, 1].map((row) =>
        compared.reduce((sum, chain) => sum + tallies[chain][row][move], 0),
      );
      const percent = tried && (100 * accepted) / tried;
      const rounded = percent > 0 && percent < 1 ? "<1" : Math.round(percent);
      return html(
        "li",
        { class: tried ? "" : "untried" },
        html("span", {}, name),
        html("i", { style: `--share: ${percent}%` }),
        html("span", {}, tried ? `${rounded}%` : "–"),
        html("small", {}, tried ? `of ${numeral(tried)}` : "unused"),
      );
    }),
  );
}

function drawMoves({ followed, frame }) {
  for (const [move, row] of [...byId("moves").children].entries()) {
    row.classList.toggle("current", move === content.moves[followed][frame]);
  }
}
