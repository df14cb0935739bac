// The list of photos. Only the rows in sight exist, so thousands cost no more than ten.

const ROW_HEIGHT = 58;
const UNSURE = 85; // percent
const { rows } = content;
const thumbnails = new Map();
const byName = new Intl.Collator("en", { numeric: true }).compare;
let listed = [];
let isFetchingThumbnails = false;

/** A photo in which nobody was found needs a look most; one that is not rated cannot be placed. */
function rankOf({ people, quality, corrected, problem }) {
  if (people === null) return problem ? 4 : 3;
  return people ? (quality ?? 2) : corrected ? 1 : -1;
}

/** A photo that has been opened keeps its place, so that correcting it does not move it. */
function sortList() {
  const words = byId("search").value.toLowerCase();
  const rank = (row) => row.heldRank ?? rankOf(row);
  listed = rows.filter((row) => row.name.toLowerCase().includes(words));
  if (byId("order").value === "name") listed.sort((one, other) => byName(one.name, other.name));
  else listed.sort((one, other) => rank(one) - rank(other));
  const counts = {
    corrected: rows.filter((row) => row.corrected).length,
    "to do": rows.filter((row) => row.waiting && row.people === null).length,
    broken: rows.filter((row) => row.problem || row.isBroken).length,
  };
  byId("tally").textContent = [
    `${words ? `${numeral(listed.length)} of ` : ""}${counted(rows.length, "photo", "photos")}`,
    ...Object.entries(counts).flatMap(([name, count]) =>
      count ? `${numeral(count)} ${name}` : [],
    ),
  ].join(" · ");
  drawList();
}

const counted = (count, one, many) => `${numeral(count)} ${count === 1 ? one : many}`;

function sureness(quality) {
  const percent = Math.round(100 * quality);
  const title = "The overlap with the true mask that bodyseg expects";
  const kind = `sureness ${percent < UNSURE ? "fails" : "passes"}`;
  return html("span", { class: kind, title }, `${percent}%`);
}

function rowElement(row, place) {
  const { id, name, people, quality, corrected } = row;
  const isBroken = row.problem || row.isBroken;
  const count = people ? counted(people, "person", "people") : "nobody";
  const found = people === null ? "not segmented yet" : count + (corrected ? " · corrected" : "");
  const fault = row.isBroken || people === null ? "broken" : "files not written";
  const alarm = html("span", { class: "sureness fails" }, isBroken ? "!" : "?");
  const rating = quality === null ? "" : sureness(quality);
  const picture = thumbnails.get(id);
  return html(
    "div",
    {
      id: `row-${id}`,
      role: "option",
      title: name,
      "aria-selected": row === state.sheet?.row,
      "aria-posinset": place + 1,
      "aria-setsize": listed.length,
      style: `top: ${place * ROW_HEIGHT}px`,
      onclick: () => open(row),
    },
    html("i", picture ? { style: `background-image: url(${picture})` } : {}),
    html(
      "p",
      {},
      html("b", {}, html("bdi", { dir: "ltr" }, name)),
      html("small", {}, isBroken ? fault : found),
      isBroken || (people === 0 && !corrected) ? alarm : rating,
    ),
  );
}

function placesInSight() {
  const { scrollTop, clientHeight } = byId("list");
  const places = range(
    Math.ceil(clientHeight / ROW_HEIGHT) + 1,
    Math.floor(scrollTop / ROW_HEIGHT),
  );
  return places.filter((place) => place < listed.length);
}

/** A row that has not changed stays, or a click on it could be lost. */
function drawList() {
  const holder = byId("rows");
  holder.style.height = `${listed.length * ROW_HEIGHT}px`;
  const fresh = placesInSight().map((place) => rowElement(listed[place], place));
  for (const [index, element] of fresh.entries()) {
    const old = holder.children[index];
    if (!old) holder.append(element);
    else if (!old.isEqualNode(element)) old.replaceWith(element);
  }
  while (holder.children.length > fresh.length) holder.lastChild.remove();
  byId("list").setAttribute("aria-activedescendant", `row-${state.sheet?.row.id}`);
  fetchThumbnails();
}

/** One at a time and never during a correction, since each decodes a whole photo. */
async function fetchThumbnails() {
  const row = placesInSight()
    .map((place) => listed[place])
    .find(({ id }) => !thumbnails.has(id));
  if (!row || isFetchingThumbnails || isBusy()) return;
  isFetchingThumbnails = true;
  try {
    thumbnails.set(row.id, URL.createObjectURL(await (await ask(`${row.id}/thumbnail`)).blob()));
  } catch (refusal) {
    thumbnails.set(row.id, null);
    row.isBroken = refusal.status > 0;
  }
  isFetchingThumbnails = false;
  if (row.isBroken) sortList();
  else drawList();
}

function reveal(row) {
  const [list, top] = [byId("list"), listed.indexOf(row) * ROW_HEIGHT];
  drawList();
  if (top >= 0) list.scrollTop = clamp(list.scrollTop, top + ROW_HEIGHT - list.clientHeight, top);
}

function stepPhoto(step) {
  const row = listed[listed.indexOf(state.sheet.row) + step];
  if (row) open(row);
}

function buildList() {
  byId("list").onscroll = drawList;
  byId("search").oninput = byId("order").onchange = () => {
    byId("list").scrollTop = 0;
    sortList();
    update({});
  };
  byId("search").onkeydown = ({ key }) => {
    if (key !== "Enter" || !listed.length) return;
    open(listed[0]);
    byId("list").focus();
  };
  new ResizeObserver(drawList).observe(byId("list"));
  sortList();
}
