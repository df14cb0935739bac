// What is open, and how the server is asked.

const state = {
  sheet: null, // the open photo
  view: "mask",
  tool: "keep",
  label: "upper",
  chosen: 0, // the person whom corrections are for
  others: null, // their other plausible answers, once asked for
  other: 0, // which of those is showing, from 1
  cut: "",
};
const REMEMBERED_ANSWERS = 12; // beside those that are showing, for undo

/** A photo with its corrections. A list of people is never changed, only replaced. */
class Sheet {
  constructor(row) {
    this.row = row;
    this.wanted = this.saved = null; // null while the people are searched for
    this.undo = [];
    this.redo = [];
    this.putAway();
  }

  /** Keep the history, and let go of all that is large. */
  putAway() {
    Object.assign(this, { size: null, picture: null, cutout: null, problem: null, isReady: false });
    Object.assign(this, { answers: new Map(), shown: [], found: null });
  }

  get people() {
    return this.wanted ?? this.found ?? [];
  }

  answerFor(person) {
    return this.answers.get(JSON.stringify(person));
  }

  remember(person, answer) {
    this.answers.delete(JSON.stringify(person));
    this.answers.set(JSON.stringify(person), answer);
    const [oldest] = this.answers.keys();
    if (this.answers.size > this.people.length + REMEMBERED_ANSWERS) this.answers.delete(oldest);
  }

  /** Until a changed person's answer comes, their last one stays. */
  refresh(latest = this.shown) {
    const isInStep = latest.length === this.people.length;
    this.shown = this.people.map((person, index) => {
      const answer = this.answerFor(person);
      if (answer) this.remember(person, answer);
      return answer ?? (isInStep ? latest[index] : undefined);
    });
  }
}

/** One person's result, from layers.py. What is painted from it is kept. */
class Answer {
  static async from({ maps, ...fields }) {
    const answer = Object.assign(new Answer(), fields, { maps: {}, painted: {} });
    await Promise.all(
      Object.entries(maps).map(async ([name, [text, width]]) => {
        const bytes = new Uint8Array(await unpack(text));
        answer.maps[name] = { bytes, width, height: bytes.length / width };
      }),
    );
    return answer;
  }

  /** A map's value at a point of the photo; 0 beyond the window. */
  at(name, [x, y]) {
    const [{ bytes, width, height }, [x0, y0, x1, y1]] = [this.maps[name], this.window];
    if (x < x0 || x >= x1 || y < y0 || y >= y1) return 0;
    const row = Math.floor(((y - y0) / (y1 - y0)) * height);
    return bytes[row * width + Math.floor(((x - x0) / (x1 - x0)) * width)];
  }

  once(name, make) {
    return (this.painted[name] ??= make());
  }
}

const chosenPerson = () => state.sheet.people[state.chosen];
const colourOfPerson = (index) => content.peopleColours[index % content.peopleColours.length];
const boxOf = (index) => state.sheet.people[index].box ?? state.sheet.shown[index]?.box;

/** Everyone's answer as it is drawn, with another in the chosen person's place if one is showing. */
const drawnAnswers = () =>
  state.sheet.shown.map((answer, index) =>
    index === state.chosen && state.other ? state.others[state.other - 1] : answer,
  );

class Refusal extends Error {}

/** GET, or POST if there is a body. A `Refusal` has the status, which is 0 if nobody answered. */
async function ask(address, body) {
  const headers = { "Content-Type": "application/json" };
  const options = body && { method: "POST", headers, body: JSON.stringify(body) };
  const response = await fetch(address, options).catch(() => null);
  if (response?.ok) return response;
  const isGone = !response || response.status === 403;
  const text = isGone ? "The editor has stopped. Run bodyseg edit again" : await response.text();
  throw Object.assign(new Refusal(text), { status: isGone ? 0 : response.status });
}

const askFor = async (address, body) => (await ask(address, body)).json();
const askForPicture = async (address) => createImageBitmap(await (await ask(address)).blob());
const sentence = (text) => text.replace(/[^.?]$/, "$&.");
