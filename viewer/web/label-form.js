// The form that takes one label. The queue and a response's own view both use it.

const SECOND_DIGIT_MS = 900; // how long a 1 waits for the 0 of 10
const LABEL_URL = `/runs/${location.pathname.split("/")[2]}/label`;
const SIDES = [["a", "A is better", "a"], ["tie", "Tie", "t"], ["b", "B is better", "b"]];

function make(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

// The rater's name is kept for the next visit, where the browser allows that.
function raterName(name) {
  try {
    if (name !== undefined) localStorage.setItem("saiten-rater", name);
    return localStorage.getItem("saiten-rater") ?? "";
  } catch {
    return name ?? "";
  }
}

async function ask(path, query, change) {
  const options = change && { method: "POST", body: JSON.stringify(change), headers: { "Content-Type": "application/json" }, keepalive: true };
  const reply = await fetch(`${LABEL_URL}/${path}?${new URLSearchParams(query)}`, options).catch(() => {
    throw new Error("The viewer does not answer. Start `saiten view` again, and open the address that it prints.");
  });
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}

function describeFile({ name, project, lines }) {
  const words = (...parts) => make("p", {}, "Each label is saved at once to ", make("code", {}, name), ...parts);
  if (!lines) return [words(`, which ${project} names. The next `, make("code", {}, "saiten run"), " uses them.")];
  return [words(`. To use them, name that file in ${project}, and run again:`), make("pre", {}, lines)];
}

// The buttons of a scale, or null for one whose scores are typed.
function choicesOf(scale) {
  if (scale.is_pass_fail) return [[1, "Pass", "p"], [0, "Fail", "f"]];
  if (!scale.is_whole || scale.max - scale.min > 10) return null;
  return Array.from({ length: scale.max - scale.min + 1 }, (_, at) => [scale.min + at, `${scale.min + at}`]);
}

// `task` is the server's reply for `query`. A choice shows as made only once the server says that it is on the disk.
class LabelForm {
  constructor(task, query, { onSaved, onFinished }) {
    Object.assign(this, { task, query, onSaved, onFinished, label: task.label, typed: "", saving: Promise.resolve(true) });
    this.asked = task.rubrics.filter((rubric) => rubric.scale);
    this.rows = this.asked.map((rubric, at) => this.makeRow(rubric, at));
    this.pair = this.asked.length ? null : this.makeButtons(SIDES, "Which is better", (winner) => this.choose(winner));
    this.comment = make("textarea", { rows: 1, maxLength: 10000, value: this.label.comment, placeholder: "Comment (c)", ariaLabel: "Comment" });
    this.comment.addEventListener("change", () => this.saveComment());
    this.sentComment = this.comment.value;
    this.status = make("p", { className: "label-status", role: "status" });
    const about = task.rubrics.filter((rubric) => !rubric.scale).map((rubric) => make("div", { className: "label-about" }, ...this.describe(rubric)));
    this.list = make("div", { className: "label-rubrics" }, ...this.rows, ...about);
    this.element = make("div", { className: "label-form", tabIndex: -1 }, this.pair, this.list, this.comment, this.status, this.makeHint());
    this.active = Math.max(0, this.asked.findIndex((rubric) => !(rubric.code in this.label.scores)));
    this.show();
  }

  describe({ name, description, bands }) {
    const lang = this.task.language;
    const lines = bands.map(([band, text]) => make("p", { lang }, make("b", {}, band), ` ${text}`));
    return [
      make("h4", { lang }, name),
      description && make("p", { lang, className: "label-description" }, description),
      lines.length && make("details", {}, make("summary", {}, "What the scores mean"), ...lines),
    ];
  }

  makeButtons(choices, name, choose) {
    const buttons = choices.map(([value, words, key]) =>
      make("button", { type: "button", value, onclick: () => choose(value) }, words, key && " ", key && make("kbd", {}, key)));
    return make("div", { className: "label-choices", role: "group", ariaLabel: name }, ...buttons);
  }

  makeRow(rubric, at) {
    const { scale, name } = rubric;
    const choices = choicesOf(scale);
    const give = (score) => this.give(at, score);
    let control = choices && this.makeButtons(choices, name, give);
    if (!control) {
      const field = make("input", { type: "number", min: scale.min, max: scale.max, step: "any", required: true, ariaLabel: name, placeholder: `${scale.min} to ${scale.max}` });
      control = make("form", { className: "label-choices" }, field, make("button", {}, "Save ", make("kbd", {}, "Enter")));
      control.addEventListener("submit", (event) => (event.preventDefault(), field.blur(), give(field.valueAsNumber)));
    }
    const row = make("div", { className: "label-rubric" }, ...this.describe(rubric), control);
    row.dataset.rubric = rubric.code;
    row.addEventListener("click", (event) => event.target.closest("button") || this.activate(at));
    return row;
  }

  makeHint() {
    const scales = this.asked.map((rubric) => rubric.scale);
    const hints = [
      scales.some((scale) => !scale.is_pass_fail) && "Type the score.",
      scales.some((scale) => scale.max === 10 && choicesOf(scale)) && "For 10, type 1 and 0.",
      scales.length > 1 && "j and k move between rubrics.",
      "Backspace clears.",
    ];
    return make("p", { className: "quiet label-hint" }, hints.filter(Boolean).join(" "));
  }

  get isComplete() {
    return this.pair ? Boolean(this.label.winner) : this.asked.every((rubric) => rubric.code in this.label.scores);
  }

  show() {
    const press = (within, chosen, typed) => within.querySelectorAll("button[value]").forEach((button) => {
      button.ariaPressed = button.value === `${chosen}`;
      button.classList.toggle("typed", button.value === typed);
    });
    if (this.pair) press(this.pair, this.label.winner);
    this.rows.forEach((row, at) => {
      const [score, field] = [this.label.scores[this.asked[at].code], row.querySelector("input")];
      row.classList.toggle("active", at === this.active);
      row.classList.toggle("given", score !== undefined);
      press(row, score, at === this.active && this.typed);
      if (field && field !== document.activeElement) field.value = score ?? "";
    });
  }

  activate(at) {
    if (this.typed) this.settle();
    this.active = Math.max(0, Math.min(at, this.rows.length - 1));
    this.show();
    const [row, list] = [this.rows[this.active], this.list];
    if (row) list.scrollTop = row.offsetTop - Math.max(0, list.clientHeight - row.offsetHeight) / 2;
  }

  // Changes reach the server one at a time, in order. Resolves to whether this one was saved.
  save(change) {
    this.status.replaceChildren("Saving…");
    return (this.saving = this.saving.then(async () => {
      try {
        const reply = await ask("response", this.query, { seen: this.task.seen, ...change });
        this.label = reply.label;
        this.status.replaceChildren("Saved");
        this.show();
        this.onSaved(reply);
        return true;
      } catch (error) {
        this.status.replaceChildren(make("span", { className: "bad" }, `Not saved. ${error.message}`));
        return false;
      }
    }));
  }

  async saveComment() {
    const comment = this.comment.value;
    if (comment === this.sentComment) return;
    this.sentComment = comment;
    if (!(await this.save({ comment }))) this.sentComment = null;
  }

  // Saves what is half typed. Resolves to false if a comment would be lost by leaving.
  async flush() {
    this.onFinished = null;
    if (this.typed) this.settle();
    this.saveComment();
    await this.saving;
    return this.sentComment !== null;
  }

  async choose(winner) {
    this.saveComment();
    await this.finishIf(await this.save({ winner }));
  }

  async give(at, score) {
    clearTimeout(this.timer);
    this.typed = "";
    const wasComplete = this.isComplete;
    this.saveComment();
    const saved = this.save({ scores: { [this.asked[at].code]: score } });
    this.activate(score === null ? at : at + 1);
    if (!(await saved)) return this.activate(at);
    if (!wasComplete || at === this.rows.length - 1) await this.finishIf(true);
    const missing = this.asked.findIndex((rubric) => !(rubric.code in this.label.scores));
    if (score !== null && at === this.rows.length - 1 && missing >= 0) this.activate(missing);
  }

  // Someone who has turned to the comment stays on the response.
  async finishIf(isSaved) {
    if (isSaved && this.isComplete && document.activeElement !== this.comment) await this.onFinished?.();
  }

  settle() {
    const [score, { min, max }] = [Number(this.typed), this.asked[this.active].scale];
    clearTimeout(this.timer);
    this.typed = "";
    if (min <= score && score <= max) return this.give(this.active, score);
    this.status.replaceChildren(`The scale is ${min} to ${max}.`);
    this.show();
  }

  // A digit that may start a longer score waits for the next key, for Enter, or for a pause.
  type(character) {
    const scores = choicesOf(this.asked[this.active].scale).map(([, words]) => words);
    const starts = (typed) => scores.filter((score) => score.startsWith(typed));
    if (this.typed && !starts(this.typed + character).length) {
      const isLast = this.active === this.rows.length - 1;
      this.settle();
      return isLast || this.press(character); // never onto a response that is still unread
    }
    this.typed += character;
    if (starts(this.typed).every((score) => score === this.typed)) return this.settle();
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.settle(), SECOND_DIGIT_MS);
    this.show();
  }

  press(key) {
    const scale = this.asked[this.active]?.scale;
    const winner = !scale && { a: "a", b: "b", t: "tie", backspace: null }[key];
    const verdict = scale?.is_pass_fail ? { p: 1, 1: 1, f: 0, 0: 0 }[key] : undefined;
    if (key === "c") this.comment.focus();
    else if (!scale) return winner !== undefined && Boolean(this.choose(winner));
    else if (verdict !== undefined) this.give(this.active, verdict);
    else if (key === "j" || key === "k") this.activate(this.active + (key === "j" ? 1 : -1));
    else if (key === "backspace") this.give(this.active, null);
    else if (key === "enter" && this.typed) this.settle();
    else if (scale.is_pass_fail || !/^[-.\d]$/.test(key)) return false;
    else if (choicesOf(scale)) key === "." || this.type(key);
    else {
      const field = this.rows[this.active].querySelector("input");
      field.focus();
      field.select();
      return false; // the browser types it there
    }
    return true;
  }

  // Returns whether the key was the form's.
  onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return false;
    if (event.target.matches("input, textarea, select")) {
      const isDone = event.key === "Escape" || (event.target === this.comment && event.key === "Enter" && !event.shiftKey);
      if (!isDone || !this.element.contains(event.target)) return false;
      this.element.focus({ preventScroll: true });
    } else if (event.repeat || !this.press(event.key.toLowerCase())) return false;
    event.preventDefault();
    return true;
  }
}
