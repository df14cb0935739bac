// The page's state, and the controls that change it.

const state = {
  frame: frameCount - 1,
  followed: content.bestChain,
  compared: allChains,
  view: "clothing",
  layout: "both",
  term: "log posterior",
  parameter: `${content.keypoints[content.bones[0].ends[0]]} x`,
};
const plots = Object.fromEntries(
  ["term", "viewpoint", "parameter"].map((id) => [id, new Plot(id, scrubTo)]),
);
const views = [...byId("views").querySelectorAll("input")];
const MENUS = ["term", "parameter", "layout"];
let timer = null;

/** Change the state. Stepping within a level redraws only what moves. */
function update(changes) {
  const levelBefore = levelOfFrame[state.frame];
  Object.assign(state, changes);
  if (Object.keys(changes).join() !== "frame" || levelOfFrame[state.frame] !== levelBefore) {
    setUpControls();
    setUpFigures(state);
    setUpMoves(state);
    for (const [id, plot] of Object.entries(plots)) plot.setUp(state[id] ?? id, state);
  }
  drawFigures(state);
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
    const only = tile.querySelector("button");
    only.textContent = compare.disabled ? "all" : "only";
    only.title = compare.disabled
      ? "Compare all chains"
      : `Only this one: chain ${numberOf(chain)}`;
    only.ariaLabel = only.title;
  }
  for (const [index, button] of [...byId("levels").children].entries()) {
    button.ariaCurrent = index === levelOfFrame[state.frame].index;
  }
  for (const id of MENUS) byId(id).value = state[id];
  const drawn = allChains.filter(
    (chain) => chain === state.followed || state.compared.includes(chain),
  );
  byId("lines").replaceChildren(...chainKeys(drawn));
}

function drawPosition({ followed, frame }) {
  const level = levelOfFrame[frame];
  const step = `step ${numeral(content.steps[frame])}`;
  const move = content.moveNames[content.moves[followed][frame]];
  const outcome = content.accepted[followed][frame] ? "accepted" : "rejected";
  byId("where").textContent = `${titleOf(level)} · ${level.size} px`;
  byId("step").textContent = `Chain ${numberOf(followed)} · ${step} · ${move} move ${outcome}`;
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

/** Compare one chain alone; or, if it already is alone, all of them. */
function single(chain) {
  update({ followed: chain, compared: `${state.compared}` === `${chain}` ? allChains : [chain] });
}

function nextChain() {
  const choices = state.compared.length > 1 ? state.compared : allChains;
  update({ followed: choices.find((chain) => chain > state.followed) ?? choices[0] });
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
  c: nextChain,
  o: () => single(state.followed),
  s: () => saveFrame(state),
  v: () =>
    update({ view: views[(views.findIndex((view) => view.checked) + 1) % views.length].value }),
};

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
      "aria-label": `Follow chain ${numberOf(chain)}`,
    });
    const tick = html("input", {
      type: "checkbox",
      "aria-label": `Compare chain ${numberOf(chain)}`,
    });
    radio.onchange = () => update({ followed: chain });
    tick.onchange = () => compare(chain, tick.checked);
    byId("chains").append(
      html(
        "div",
        { style: `--chain: ${rgb(colourOf(chain))}` },
        html("label", {}, radio, html("canvas", {})),
        html("label", { class: "tick" }, tick, numberOf(chain)),
        html("button", { onclick: () => single(chain) }),
      ),
    );
  }
  const options = (names) => names.map((name) => html("option", {}, name));
  const { term, ...families } = content.families;
  byId("term").append(...options([state.term, ...term]));
  for (const [label, names] of Object.entries(families)) {
    const parameters = names.filter((name) => name !== state.term);
    byId("parameter").append(html("optgroup", { label }, ...options(parameters)));
  }
  byId("save").onclick = KEYS.s;
  for (const id of MENUS) {
    byId(id).onchange = ({ target }) => update({ [id]: target.value });
  }
}

function buildSummary() {
  const { passes, verdict, meaning, findings, advice, rule, keypoints } = content.diagnosis;
  const mark = (passes, text) => `${passes ? "✓" : "✕"} ${text}`;
  byId("name").textContent = content.name || "Unnamed photo";
  byId("person").textContent = `person in the box ${content.box.join(", ")}`;
  document.title = `${byId("name").textContent} · ${byId("person").textContent} · bodyseg chains`;
  byId("facts").append(...content.facts.map((fact) => html("li", {}, fact)));
  byId("verdict").textContent = mark(passes, verdict);
  byId("verdict").className = passes ? "passes" : "fails";
  byId("meaning").textContent = meaning;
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

buildFigures();
buildTransport();
buildChoices();
buildSummary();
update({});
listenForKeys(KEYS);
new ResizeObserver(() => update({})).observe(plots.term.element);
document.querySelector("main").ariaBusy = false;
