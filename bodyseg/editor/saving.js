// Opening photos, saving corrections, and keeping up with the server.

const sheets = new Map();
const CUTOUT_DELAY = 700;
const NEWS_DELAYS = { awaited: 250, idle: 1000 };
let isGone = false;
let loading = Promise.resolve();
let [newsSince, cutoutTimer, lastProblem] = [0, null, null];

const refreshIfOpen = (sheet) => sheet === state.sheet && update({});

function open(row) {
  if (row === state.sheet?.row) return;
  if (!sheets.has(row)) sheets.set(row, new Sheet(row));
  const sheet = sheets.get(row);
  state.sheet?.putAway();
  row.heldRank ??= rankOf(row);
  history.replaceState(null, "", `#${row.id}`);
  announce("");
  drop();
  update({ sheet, chosen: 0, others: null, other: 0 });
  reveal(row);
  // One at a time, so that photos which are only passed through are not worked on.
  loading = loading.then(() => sheet.saving).then(() => sheet === state.sheet && load(sheet));
}

async function loadPicture(sheet) {
  const response = await ask(`${sheet.row.id}/picture`);
  const picture = await createImageBitmap(await response.blob());
  if (sheet !== state.sheet || sheet.problem) return;
  Object.assign(sheet, {
    picture,
    size: response.headers.get("Photo-Size").split(" ").map(Number),
  });
  frame();
}

async function fetchAnswer(sheet) {
  const reply = await askFor(`${sheet.row.id}/answer`);
  return { ...reply, answers: await Promise.all(reply.layers.map(Answer.from)) };
}

/** Take the server's exact results for everyone, in place of the quick ones. */
function adopt(sheet, { revision, people, answers }) {
  if (revision !== sheet.revision) Object.assign(sheet, { undo: [], redo: [] });
  Object.assign(sheet, { revision, exactFor: revision, wanted: people, saved: people });
  if (!people) sheet.found = answers.map(({ box }) => ({ box, hints: {} }));
  for (const [index, person] of sheet.people.entries()) sheet.remember(person, answers[index]);
  sheet.refresh();
}

async function load(sheet) {
  sheet.putAway();
  Object.assign(state, { others: null, other: 0 });
  drop();
  update({});
  try {
    const [reply] = await Promise.all([fetchAnswer(sheet), loadPicture(sheet)]);
    if (sheet !== state.sheet) return;
    adopt(sheet, reply);
    sheet.isReady = true;
    state.chosen = cheapest(range(sheet.shown.length), (index) => sheet.shown[index].quality) ?? 0;
    if (reply.notice) announce(`${reply.notice}. They are kept in its folder as hints.old-N.json`);
    else if (!reply.filesAgree) announceOtherSettings(sheet);
  } catch (refusal) {
    if (!(refusal instanceof Refusal)) throw refusal;
    Object.assign(sheet, { problem: sentence(refusal.message), picture: null });
  }
  sheet.row.isBroken = Boolean(sheet.problem) && !isGone;
  sortList();
  refreshIfOpen(sheet);
}

function announceOtherSettings({ row }) {
  const text = "The saved files were made with other settings or models, and may differ from this";
  const rewrite = () => ask(`${row.id}/files`, {}).catch((refusal) => announce(refusal.message));
  announce(text, ["Write them anew", rewrite]);
}

/** Make this the photo's list of people, or with null let them be searched for again. */
function commit(people, changes = {}) {
  const { sheet } = state;
  if (!sheet.isReady) return;
  sheet.undo.push(sheet.wanted);
  sheet.redo = [];
  want(sheet, people, changes);
}

function retrace(from, to) {
  const { sheet } = state;
  if (!sheet.isReady || !sheet[from].length) return;
  sheet[to].push(sheet.wanted);
  want(sheet, sheet[from].pop());
}

function want(sheet, people, changes) {
  drop();
  sheet.wanted = people;
  sheet.refresh();
  if (sheet.wanted !== sheet.saved) sheet.saving ??= save(sheet);
  update({ others: null, other: 0, ...changes });
}

function changeHints(index, change) {
  const person = state.sheet.people[index];
  const hints = person && change(person.hints);
  if (hints === person?.hints) return;
  commit(state.sheet.people.with(index, { box: boxOf(index) ?? null, hints }), { chosen: index });
}

function deletePerson(index) {
  if (state.sheet.people[index]) commit(state.sheet.people.toSpliced(index, 1));
}

/** Send what is wanted until it is what is saved. Clicks made meanwhile go together. */
async function save(sheet) {
  try {
    while (sheet.saved !== sheet.wanted) {
      const [people, { revision }] = [sheet.wanted, sheet];
      const redo = range(people?.length ?? 0).filter((index) => !sheet.answerFor(people[index]));
      const reply = await askFor(`${sheet.row.id}/corrections`, { revision, people, redo });
      Object.assign(sheet, { revision: reply.revision, saved: people, isUnsaved: false });
      sheet.row.waiting = true;
      const answers = await Promise.all(reply.layers.map(Answer.from));
      if (!sheet.isReady) continue;
      for (const [place, index] of redo.entries()) sheet.remember(people[index], answers[place]);
      sheet.refresh((people ?? []).map((person) => sheet.answerFor(person)));
      refreshIfOpen(sheet);
    }
    sheet.saving = null;
    const isUnknown = !sheet.wanted && !sheet.found?.every((person) => sheet.answerFor(person));
    if (sheet === state.sheet && isUnknown) await load(sheet);
  } catch (refusal) {
    sheet.saving = null;
    await takeBack(sheet, refusal);
  }
  refreshIfOpen(sheet);
}

/** The page must not show a correction that was not saved. */
async function takeBack(sheet, { status, message }) {
  const isConflict = status === 409;
  const undone = sheet.undo.lastIndexOf(sheet.saved);
  Object.assign(sheet, { wanted: sheet.saved, isUnsaved: !isConflict, redo: [] });
  sheet.undo = sheet.undo.slice(0, Math.max(undone, 0));
  sheet.refresh();
  if (isConflict && sheet === state.sheet) await load(sheet);
  const why = isConflict
    ? "it had been changed elsewhere, as in another tab. This is the newer version"
    : message;
  announce(`Your last change to ${sheet.row.name} was not saved: ${why}`);
}

/** Show the next or previous of the chosen person's other plausible answers. */
async function flip(step) {
  const { sheet, chosen } = state;
  await sheet.saving;
  const { revision } = sheet;
  if (!sheet.shown[chosen]) return;
  if (!state.others) {
    byId("which").textContent = "Drawing…";
    const reply = await askFor(`${sheet.row.id}/${chosen}/others`).catch(({ message }) =>
      announce(message),
    );
    const others = reply && (await Promise.all(reply.map(Answer.from)));
    const isCurrent =
      sheet === state.sheet && chosen === state.chosen && revision === sheet.revision;
    if (!others || !isCurrent || sheet.saving) return update({});
    state.others = others;
  }
  const count = state.others.length + 1;
  update({ other: (state.other + step + count) % count });
}

function cutAddress() {
  const { person, garment } = cutChoice();
  const query = new URLSearchParams(garment ? { class: garment } : {});
  if (person !== undefined) query.set("person", person);
  return `${state.sheet.row.id}/cutout?${query}`;
}

/** Stands for the cut-out that should be showing. */
const cutKey = () =>
  state.other || state.sheet.saving ? null : `${cutAddress()} ${state.sheet.revision}`;

function fetchCutoutSoon() {
  const [{ sheet }, key, address] = [state, cutKey(), cutAddress()];
  if (!key || !sheet.isReady || sheet.cutout?.key === key) return;
  const cutout = (sheet.cutout = { key });
  clearTimeout(cutoutTimer);
  cutoutTimer = setTimeout(
    async () => {
      if (key !== cutKey()) return (sheet.cutout = null);
      cutout.picture = await askForPicture(`${address}&small`).catch(() => null);
      redraw();
    },
    sheet.exactFor === sheet.revision ? 0 : CUTOUT_DELAY,
  );
}

async function downloadCutout() {
  const [{ sheet }, button, address] = [state, byId("download"), cutAddress()];
  if (!chosenPerson() || button.ariaBusy === "true") return;
  const { person, garment } = cutChoice();
  const stem = sheet.row.name.replace(/^.*\/|\.[^.]*$/g, "");
  const name = [stem, person === undefined ? "" : person + 1, garment || "cutout"].filter(Boolean);
  Object.assign(button, { ariaBusy: true, textContent: "Cutting…" });
  try {
    await sheet.saving;
    download(await (await ask(address)).blob(), `${name.join("-")}.png`);
  } catch (refusal) {
    announce(refusal.message);
  }
  Object.assign(button, { ariaBusy: false, textContent: "Download PNG" });
}

async function readNews() {
  const { sheet } = state;
  const { revision, saving } = sheet;
  const isAsItWas = () =>
    sheet === state.sheet &&
    sheet.isReady &&
    !saving &&
    !sheet.saving &&
    revision === sheet.revision;
  const news = await askFor(`news?since=${newsSince}&photo=${sheet.row.id}`);
  newsSince = news.since;
  for (const row of news.rows) Object.assign(rows[row.id], row);
  const problem = news.problem ?? news.rows.find(({ id }) => id === sheet.row.id)?.problem;
  if (problem && problem !== lastProblem && sheet.isReady) {
    announce(`Corrections are saved, but ${problem}`);
  }
  lastProblem = problem;
  if (news.rows.length) sortList();
  else fetchThumbnails();
  if (isAsItWas() && news.revision !== revision) {
    await load(sheet);
    if (byId("banner").hidden)
      announce("This photo was changed elsewhere. This is the newer version");
  } else if (isAsItWas() && news.exact === revision && sheet.exactFor !== revision) {
    const reply = await fetchAnswer(sheet);
    if (isAsItWas() && reply.revision === revision) adopt(sheet, reply);
  } else if (!news.rows.length && !isGone) {
    return;
  }
  isGone = false;
  update({});
}

async function keepUp() {
  try {
    await readNews();
  } catch (refusal) {
    if (!(refusal instanceof Refusal)) throw refusal;
    if (!refusal.status && !isGone) announce(`${refusal.message}; what was saved is safe`);
    isGone = !refusal.status;
    drawHeader(state.sheet);
  }
  setTimeout(keepUp, state.sheet.row.waiting && !isGone ? NEWS_DELAYS.awaited : NEWS_DELAYS.idle);
}

addEventListener("beforeunload", (event) => {
  if ([...sheets.values()].some((sheet) => sheet.saving)) event.preventDefault();
});
buildTools();
buildPanel();
buildList();
open((/^#\d+$/.test(location.hash) && rows[location.hash.slice(1)]) || listed[0]);
keepUp();
