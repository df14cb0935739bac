// The controls round the photo, and the keys.

const FACING = [
  "the camera",
  "the camera and image right",
  "image right",
  "away and image right",
  "away",
  "away and image left",
  "image left",
  "the camera and image left",
];
const COMPASS_CELLS = ["3/2", "3/3", "2/3", "1/3", "1/2", "1/1", "2/1", "3/1"];
const VIEW_OF_TOOL = { relabel: "clothing", joints: "pose" };
const VIEWS = [...document.querySelectorAll("[name=view]")].map((input) => input.value);
const CLASSES = content.labellings.clothing.names.slice(1);

const icon = (d, style = "") => svg("svg", { viewBox: "0 0 24 24", style }, svg("path", { d }));
const isBusy = () => {
  const { isReady, problem, saving } = state.sheet ?? {};
  return !problem && (!isReady || Boolean(saving));
};

/** Change the state, and bring all of the page into line with it. */
function update(changes) {
  if ((changes.chosen ?? state.chosen) !== state.chosen)
    Object.assign(state, { others: null, other: 0 });
  Object.assign(state, changes);
  state.chosen = clamp(state.chosen, 0, Math.max(state.sheet.people.length - 1, 0));
  for (const name of ["view", "tool", "label"]) {
    document.querySelector(`[name=${name}][value=${state[name]}]`).checked = true;
  }
  drawHeader(state.sheet);
  drawPeople(state.sheet);
  drawPerson(state.sheet.shown[state.chosen]);
  drawFooter(state.sheet);
  if (state.view === "cutout") fetchCutoutSoon();
  redraw();
}

/** A tool brings up the view in which its effect shows. */
function chooseTool(tool) {
  drop();
  const isToolsView = state.view === VIEW_OF_TOOL[state.tool] && tool !== "erase" && tool !== "pan";
  update({ tool, view: VIEW_OF_TOOL[tool] ?? (isToolsView ? "mask" : state.view) });
}

function chooseView(view) {
  update({ view, tool: (VIEW_OF_TOOL[state.tool] ?? view) === view ? state.tool : "keep" });
}

function statusOf({ row, isReady, saving, problem, isUnsaved }) {
  if (problem) return ["", ""];
  if (isGone) return ["Stopped", "fails"];
  if (!isReady) return ["Looking…", ""];
  if (saving) return ["Saving…", ""];
  if (isUnsaved) return ["Not saved", "fails"];
  if (row.problem) return ["Files not written", "fails"];
  if (row.waiting) return [state.sheet.saved ? "Saved · writing files…" : "Writing files…", ""];
  return [state.sheet.saved ? "✓ Saved" : "No corrections", ""];
}

function drawHeader(sheet) {
  const place = listed.indexOf(sheet.row);
  byId("name").textContent = byId("name").title = sheet.row.name;
  document.title = `${sheet.row.name} · bodyseg editor`;
  [byId("status").textContent, byId("status").className] = statusOf(sheet);
  byId("previous").disabled = place <= 0;
  byId("next").disabled = place === listed.length - 1;
  byId("undo").disabled = !sheet.isReady || !sheet.undo.length;
  byId("redo").disabled = !sheet.isReady || !sheet.redo.length;
  byId("reset").disabled = !sheet.isReady || !sheet.wanted;
  byId("add").disabled = !sheet.isReady;
  byId("broken").hidden = !sheet.problem;
  byId("broken").lastChild.textContent = sheet.problem ?? "";
  document.querySelector("main").ariaBusy = isBusy();
}

/** Replace an element's children if they differ, keeping the focus in its place among them. */
function refill(element, children) {
  const isSame = (child, index) => child.isEqualNode(element.children[index]);
  if (children.length === element.children.length && children.every(isSame)) return;
  const focused = [...element.querySelectorAll("button")].indexOf(document.activeElement);
  element.replaceChildren(...children);
  element.querySelectorAll("button")[focused]?.focus();
}

let revealed = null;

function revealChosen() {
  const [list, item] = [byId("people"), byId("people").children[state.chosen]];
  const top = item?.offsetTop - list.offsetTop;
  if (item)
    list.scrollTop = clamp(list.scrollTop, top + item.offsetHeight - list.clientHeight, top);
  revealed = item && state.chosen;
}

function drawPeople({ people, shown, isReady, wanted }) {
  const items = people.map((_, index) => {
    const [name, onclick] = [`Person ${index + 1}`, () => update({ chosen: index })];
    const title = `Delete person ${index + 1}`;
    return html(
      "li",
      {},
      html(
        "button",
        { class: "choose", "aria-pressed": index === state.chosen, onclick },
        swatch(colourOfPerson(index)),
        name,
        shown[index] ? sureness(shown[index].quality) : "",
      ),
      html(
        "button",
        { class: "icon", title, "aria-label": title, onclick: () => deletePerson(index) },
        icon("M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13"),
      ),
    );
  });
  refill(byId("people"), isReady ? items : []);
  if (state.chosen !== revealed) revealChosen();
  byId("people").dataset.empty = isReady ? (wanted ? "Nobody." : "Nobody was found.") : "";
}

function drawPerson(answer) {
  for (const section of document.querySelectorAll(".personal")) section.inert = !answer;
  const placed = content.viewpoints.indexOf(chosenPerson()?.hints.viewpoint);
  const chances = drawnAnswers()[state.chosen]?.viewpoints ?? [];
  for (const [index, button] of byId("compass").querySelectorAll("button").entries()) {
    button.style.setProperty("--chance", chances[index] ?? 0);
    button.ariaPressed = index === placed;
  }
  const best = Math.max(...chances);
  const odds = state.other ? "" : `, ${numeral(100 * best)}% likely`;
  byId("facing").textContent =
    placed >= 0
      ? `Set to face ${FACING[placed]}. Click it again to let go.`
      : answer
        ? `Faces ${FACING[chances.indexOf(best)]}${odds}.`
        : "";
  byId("which").textContent = state.other
    ? `${state.other} of ${state.others.length}`
    : "The result";
  byId("steer").hidden = !state.other;
  byId("chains").href = `${state.sheet.row.id}/${state.chosen}/chains`;

  const worn = answer?.once("worn", () => garmentsIn(answer.maps.garments.bytes)) ?? [];
  const isCrowd = state.sheet.people.length > 1;
  const who = isCrowd ? `Person ${state.chosen + 1}` : "The person";
  refill(byId("cut"), [
    html("option", { value: "" }, isCrowd ? "Everyone" : who),
    ...(isCrowd ? [html("option", { value: "person" }, who)] : []),
    ...worn.map((name) => html("option", { value: name }, `${who}'s ${name}`)),
  ]);
  byId("cut").value = state.cut;
  if (byId("cut").selectedIndex < 0) byId("cut").value = "";
}

function garmentsIn(bytes) {
  const seen = new Uint8Array(256);
  for (let pixel = 0; pixel < bytes.length; pixel += 7) seen[bytes[pixel]] = 1;
  return content.labellings.garments.names.filter((_, kind) => kind && seen[kind]);
}

function drawFooter({ people, isReady, problem }) {
  const labelling = content.labellings[state.view];
  const markKeys = () => [keyTo("kept", KEEP_COLOUR), keyTo("removed", REMOVE_COLOUR)];
  const maskKeys = () => [keyTo("the mask", colourOfPerson(state.chosen)), ...markKeys()];
  const keys = { mask: maskKeys, doubt: () => [doubtKey()], pose: sideKeys }[state.view];
  const legend = labelling ? classKeys(labelling) : (keys?.() ?? []);
  byId("legend").replaceChildren(...(people.length && isReady ? legend : []));
  byId("legend").hidden = state.tool === "relabel";
  byId("labels").hidden = state.tool !== "relabel";
  byId("advice").textContent = problem
    ? ""
    : state.other
      ? "This is another answer that fits the photo. Nothing is saved unless you steer towards it."
      : isReady && !people.length
        ? "If someone was missed, click on them or drag a box round them."
        : ADVICE[state.tool];
}

/** Say something until it is closed or another photo opens. A remedy is [its name, its function]. */
function announce(text, [name, remedy] = []) {
  byId("banner").hidden = !text;
  byId("banner").firstChild.textContent = text ? sentence(text) : "";
  Object.assign(byId("remedy"), { hidden: !name, textContent: name ?? "" });
  byId("remedy").onclick = () => {
    announce("");
    remedy();
  };
}

function cutChoice() {
  const { value } = byId("cut");
  return { person: value ? state.chosen : undefined, garment: value === "person" ? "" : value };
}

function setViewpoint(degrees) {
  const toggled = (hints) => ({
    ...hints,
    viewpoint: hints.viewpoint === degrees ? undefined : degrees,
  });
  changeHints(state.chosen, toggled);
}

function steer() {
  const { hints: more } = state.others[state.other - 1];
  if (!Object.keys(more).length) return announce("This answer differs too little to steer towards");
  changeHints(state.chosen, (hints) => merged(hints, more, reach()));
}

const after = (choices, current) => choices[(choices.indexOf(current) + 1) % choices.length];

/** In the list, the vertical arrows choose a photo. */
const vertical = (step) => (event) =>
  event.target === byId("list") ? stepPhoto(step) : nudge(0, step, event);

const KEYS = {
  ...Object.fromEntries(VIEWS.map((view, index) => [index + 1, () => chooseView(view)])),
  k: () => chooseTool("keep"),
  r: () => chooseTool("remove"),
  l: () =>
    state.tool === "relabel"
      ? update({ label: after(CLASSES, state.label) })
      : chooseTool("relabel"),
  j: () => chooseTool("joints"),
  b: () => chooseTool("box"),
  e: () => chooseTool("erase"),
  h: () => chooseTool("pan"),
  n: () => stepPhoto(1),
  p: () => stepPhoto(-1),
  c: () => update({ chosen: after(range(state.sheet.people.length), state.chosen) ?? 0 }),
  d: () => downloadCutout(),
  f: () => frame(chosenPerson() && boxOf(state.chosen)),
  0: () => frame(),
  "+": () => zoomBy(1.4, pointer ?? undefined),
  "=": () => KEYS["+"](),
  "-": () => zoomBy(1 / 1.4, pointer ?? undefined),
  "[": () => flip(-1),
  "]": () => flip(1),
  "?": () => byId("keys").showModal(),
  Delete: ({ repeat }) => repeat || deletePerson(state.chosen),
  Backspace: (event) => KEYS.Delete(event),
  Escape() {
    drop();
    announce("");
    update({ other: 0 });
  },
  "Ctrl+z": () => retrace("undo", "redo"),
  "Ctrl+Shift+z": () => retrace("redo", "undo"),
  "Ctrl+y": () => retrace("redo", "undo"),
  ArrowLeft: (event) => nudge(-1, 0, event),
  ArrowRight: (event) => nudge(1, 0, event),
  ArrowUp: vertical(-1),
  ArrowDown: vertical(1),
  " ": () => holdSpace(true),
};

/** A menu keeps its arrows, and Space works a control unless the pointer is on the photo. */
function isLeftToControl({ key, target }) {
  if (key === " ") return !canvas.matches(":hover") && target.matches("button, select");
  return key.startsWith("Arrow") && target.matches("select");
}

function buildPanel() {
  const clicks = {
    previous: KEYS.p,
    next: KEYS.n,
    undo: KEYS["Ctrl+z"],
    redo: KEYS["Ctrl+y"],
    help: KEYS["?"],
    smaller: () => zoomBy(1 / 1.4),
    larger: () => zoomBy(1.4),
    fit: KEYS[0],
    add: KEYS.b,
    earlier: KEYS["["],
    later: KEYS["]"],
    steer,
    download: KEYS.d,
    reset: () => commit(null),
    dismiss: () => announce(""),
  };
  for (const [id, action] of Object.entries(clicks)) byId(id).onclick = action;
  byId("views").onchange = ({ target }) => chooseView(target.value);
  byId("tools").onchange = ({ target }) => chooseTool(target.value);
  byId("labels").onchange = ({ target }) => update({ label: target.value });
  byId("cut").onchange = ({ target }) => {
    state.cut = target.value;
    chooseView("cutout");
  };
  for (const value of CLASSES) {
    const input = html("input", { type: "radio", name: "label", value });
    byId("labels").append(html("label", {}, input, swatch(colourOfLabel(value)), value));
  }
  for (const [index, degrees] of content.viewpoints.entries()) {
    const [title, word] = [`Facing ${FACING[index]}`, { 0: "camera", 180: "away" }[degrees]];
    const style = `grid-area: ${COMPASS_CELLS[index]}`;
    byId("compass").append(
      html(
        "button",
        { title, "aria-label": title, style, onclick: () => setViewpoint(degrees) },
        icon("M12 4v16m-6-6 6 6 6-6", `rotate: ${-degrees}deg`),
        word ? html("small", {}, word) : "",
      ),
    );
  }
  listenForKeys(KEYS, isLeftToControl);
}
