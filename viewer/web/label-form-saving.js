// Getting one response's label to the disk. Its answers are kept by key: winner, comment, or score:CODE.

const LABEL_URL = `/runs/${location.pathname.split("/")[2]}/label`;
const SCORE = "score:";

async function ask(path, query, change) {
  const options = change && { method: "POST", body: JSON.stringify(change), headers: { "Content-Type": "application/json" }, keepalive: true };
  const reply = await fetch(`${LABEL_URL}/${path}?${new URLSearchParams(query)}`, options).catch(() => {
    throw new Error("The viewer does not answer. Start `saiten view` again, and open the address that it prints.");
  });
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}

function saveAnswer(query, seen, key, value) {
  const change = key.startsWith(SCORE) ? { scores: { [key.slice(SCORE.length)]: value } } : { [key]: value };
  return ask("response", query, { seen, ...change });
}

// A checklist's answer is the criteria that are ticked.
function answersOf({ scores, met, winner, comment }) {
  const scored = Object.entries({ ...scores, ...met }).map(([code, score]) => [SCORE + code, score]);
  return { ...Object.fromEntries(scored), winner, comment };
}

function holds(label, key, value) {
  return JSON.stringify(answersOf(label)[key] ?? null) === JSON.stringify(value);
}

// Requests go one at a time, in order, each under the name that it was made with. One that fails stays first in line.
class LabelSaver {
  constructor(task, query, onChange, onReply) {
    Object.assign(this, { seen: task.seen, query, onChange, onReply, label: task.label, waiting: [], replaced: {} });
  }

  get saved() {
    return this.label ? answersOf(this.label) : {};
  }

  // The latest that was given, whether or not it is saved yet.
  answer(key) {
    const unsaved = this.waiting.findLast((request) => request.query === this.query && request.key === key);
    return unsaved ? unsaved.value : this.saved[key] ?? null;
  }

  give(key, value) {
    this.waiting = this.waiting.filter((request, at) => !at || request.query !== this.query || request.key !== key);
    this.waiting.push({ query: this.query, key, value });
    this.flush();
  }

  // A request without a key fetches that rater's label.
  changeRater(rater) {
    Object.assign(this, { query: { ...this.query, rater }, label: null, replaced: {} });
    if (this.error) this.waiting = this.waiting.filter((request) => request.key);
    this.waiting.push({ query: this.query });
    this.flush();
  }

  // Resolves to whether everything is saved.
  flush() {
    this.error = null;
    this.sending ??= this.sendAll().finally(() => {
      this.sending = null;
      this.onChange();
    });
    this.onChange();
    return this.sending;
  }

  // For an undo: what the file held before this window's unbroken run of changes, and what this window left there.
  noteReplaced(key, { before, label }) {
    const earlier = this.replaced[key];
    const from = earlier && holds(before, key, earlier.to) ? earlier.from : answersOf(before)[key] ?? null;
    this.replaced[key] = { from, to: answersOf(label)[key] ?? null };
  }

  async sendAll() {
    try {
      while (this.waiting.length) {
        const { query, key, value } = this.waiting[0];
        const reply = await (key ? saveAnswer(query, this.seen, key, value) : ask("response", query));
        this.waiting.shift();
        if (query !== this.query) continue;
        if (key && key !== "comment") this.noteReplaced(key, reply);
        this.label = reply.label;
        this.onChange();
        this.onReply(reply);
      }
    } catch (error) {
      this.error = error.message;
    }
    return !this.error;
  }
}
