// The page's state, and the controls that change it.

const state = {
  frame: frameCount - 1,
  followed: content.bestChain,
  compared: allChains,
  view: "clothing",
  term: "log posterior",
  parameter: `${content.bones[0].ends[0]} x`,
};
const plots = Object.fromEntries(
  ["term", "viewpoint", "parameter"].map((id) => [id, new Plot(id, scrubTo)]),
);
const views = [...byId("views").querySelectorAll("input")];
let timer = null;

/** Change the state. Stepping within a level redraws only what moves. */
function update(changes) {
  const levelBefore = levelOfFrame[state.frame];
  Object.assign(state, changes);
  if (Object.keys(changes).join() !== "frame" || levelOfFrame[state.frame] !== levelBefore) {
    setUpControls();
    setUpFigure(state);
    setUpMoves(state);
    for (const [id, plot] of Object.entries(plots)) plot.setUp(state[id] ?? id, state);
  }
  drawFigure(state);
  drawMoves(state);
  for (const plot of Object.values(plots)) plot.draw(state);
  drawPosition(state);
}

function setUpControls() {
  for (const input of views) input.checked = input.value === state.view;
  for (const [chain, tile] of [...byId("chains").children].entries()) {
    const [follow, compare] = tile.querySelectorAll("input");
    follow.checked = chain === state.followed;
    compare.checked = state.compared.includes(chain);
    compare.disabled = compare.checked && state.compared.length === 1;
  }
  for (const [index, button] of [...byId("levels").children].entries()) {
    button.ariaCurrent = index === levelOfFrame[state.frame].index;
  }
  for (const id of ["term", "parameter"]) byId(id).value = state[id];
}

function titleOf(level) {
  const warmups = content.levels.length - 1;
  return level.index < warmups ? `Warm-up ${level.index + 1}/${warmups}: ${level.name}` : "Samples";
}

function drawPosition({ followed, frame }) {
  const level = levelOfFrame[frame];
  const step = `step ${numeral(content.steps[frame], 0)}`;
  const move = content.moveNames[content.moves[followed][frame]];
  const outcome = content.accepted[followed][frame] ? "accepted" : "rejected";
  byId("where").textContent = `${titleOf(level)} · ${level.size} px`;
  byId("step").textContent = `Chain ${followed} · ${step} · ${move} move ${outcome}`;
  byId("scrubber").value = frame;
  byId("scrubber").ariaValueText = `${titleOf(level)}, ${step}`;
}

function setPlaying(playing) {
  clearInterval(timer);
  timer = playing ? setInterval(advance, 1000 / byId("speed").value) : null;
  byId("play").ariaLabel = playing ? "Pause" : "Play";
}

function advance() {
  update({ frame: (state.frame + 1) % frameCount });
  if (state.frame === frameCount - 1) setPlaying(false);
}

function scrubTo(frame) {
  setPlaying(false);
  update({ frame: clamp(frame, 0, frameCount - 1) });
}

function goToLevel(index) {
  scrubTo(content.levels[clamp(index, 0, content.levels.length - 1)].frames[0]);
}

function follow(chain) {
  const compared = allChains.filter((other) => other === chain || state.compared.includes(other));
  update({ followed: chain, compared });
}

function compare(chain, wanted) {
  const compared = allChains.filter((other) =>
    other === chain ? wanted : state.compared.includes(other),
  );
  update({ compared, followed: compared.includes(state.followed) ? state.followed : compared[0] });
}

const KEYS = {
  " ": () => setPlaying(!timer),
  ArrowLeft: () => scrubTo(state.frame - 1),
  ArrowRight: () => scrubTo(state.frame + 1),
  "[": () => goToLevel(levelOfFrame[state.frame].index - 1),
  "]": () => goToLevel(levelOfFrame[state.frame].index + 1),
  c: () => follow(state.compared.find((chain) => chain > state.followed) ?? state.compared[0]),
  v: () =>
    update({ view: views[(views.findIndex((view) => view.checked) + 1) % views.length].value }),
};

/** Keys that the focused control has its own use for are left to it. */
function onKey(event) {
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const owners =
    key === " "
      ? "select, button, [type=checkbox]"
      : key.startsWith("Arrow")
        ? "select, [type=radio], [type=range]"
        : "select";
  // Many keyboards need Alt to type a bracket.
  const isShortcut = event.metaKey || ((event.ctrlKey || event.altKey) && !"[]".includes(key));
  if (!KEYS[key] || isShortcut || event.target.matches(owners)) return;
  event.preventDefault();
  KEYS[key]();
  // The focus keeps up with a choice that a key has moved.
  if (event.target.type === "radio") {
    document.querySelector(`[name=${event.target.name}]:checked`).focus({ preventScroll: true });
  }
}

function buildTransport() {
  byId("play").onclick = KEYS[" "];
  byId("back").onclick = KEYS.ArrowLeft;
  byId("forward").onclick = KEYS.ArrowRight;
  byId("speed").onchange = () => setPlaying(Boolean(timer));
  byId("scrubber").max = frameCount - 1;
  byId("scrubber").oninput = ({ target }) => scrubTo(target.valueAsNumber);
  for (const level of content.levels) {
    const title = titleOf(level);
    const button = html(
      "button",
      { title, "aria-label": title, style: `flex: ${level.count}` },
      html("span", {}, level.name),
      html("b", {}, level.index + 1),
    );
    button.onclick = () => goToLevel(level.index);
    byId("levels").append(button);
  }
}

function buildChoices() {
  byId("views").onchange = ({ target }) => update({ view: target.value });
  for (const chain of allChains) {
    const radio = html("input", {
      type: "radio",
      name: "chain",
      "aria-label": `Follow chain ${chain}`,
    });
    const tick = html("input", { type: "checkbox", "aria-label": `Compare chain ${chain}` });
    radio.onchange = () => follow(chain);
    tick.onchange = () => compare(chain, tick.checked);
    byId("chains").append(
      html("div", {}, html("label", {}, radio, html("canvas", {})), html("label", {}, tick, chain)),
    );
  }
  const options = (names) => names.map((name) => html("option", {}, name));
  const { term, ...families } = content.families;
  byId("term").append(...options([state.term, ...term]));
  for (const [label, names] of Object.entries(families)) {
    const parameters = names.filter((name) => name !== state.term);
    byId("parameter").append(html("optgroup", { label }, ...options(parameters)));
  }
  for (const id of ["term", "parameter"]) {
    byId(id).onchange = ({ target }) => update({ [id]: target.value });
  }
}

function buildSummary() {
  const { converged, findings, advice, rule, keypoints } = content.diagnosis;
  const mark = (passes, text) => `${passes ? "✓" : "✕"} ${text}`;
  byId("name").textContent = content.name || "Unnamed photo";
  document.title = `${byId("name").textContent} · bodyseg chains`;
  byId("facts").append(...content.facts.map((fact) => html("li", {}, fact)));
  byId("verdict").textContent = mark(converged, converged ? "Converged" : "Not converged");
  byId("verdict").className = converged ? "passes" : "fails";
  byId("findings").append(...findings.map((sentence) => html("p", {}, sentence)));
  byId("advice").append(...advice.map((sentence) => html("li", {}, sentence)));
  byId("rule").textContent = rule;
  for (const { name, rhat, ess, passes } of keypoints) {
    const button = html(
      "button",
      { class: passes ? "passes" : "fails" },
      mark(passes, name),
      html("small", {}, `R-hat ${rhat} · ESS ${ess}`),
    );
    button.onclick = () => {
      update({ parameter: state.parameter === `${name} x` ? `${name} y` : `${name} x` });
      plots.parameter.element.scrollIntoView({ block: "nearest" });
    };
    byId("keypoints").append(button);
  }
}

buildFigure();
buildTransport();
buildChoices();
buildSummary();
update({});
document.onkeydown = onKey;
new ResizeObserver(() => update({})).observe(plots.term.element);
document.querySelector("main").ariaBusy = false;
