// The form that takes one label. The queue and a response's own view both use it.

function describeFile({ name, project, lines }) {
  const words = (...parts) => make("p", {}, "Each label is saved at once to ", make("code", {}, name), ...parts);
  if (!lines) return [words(". The next run uses them.")];
  return [words(`. To use them, name that file in ${project}, and run again:`), make("pre", {}, lines)];
}

// `task` is the server's reply for `query`. Every change is saved as it is made, and no key depends on the time or on a reply.
class LabelForm {
  constructor(task, query, { onReply, onFinished }) {
    Object.assign(this, { language: task.language, onFinished });
    this.saver = new LabelSaver(task, query, () => this.show(), onReply);
    const asked = task.rubrics.filter((rubric) => rubric.scale);
    this.rows = (asked.length ? asked : [{ name: "Which is better?" }]).map((rubric, at) => this.makeRow(rubric, at));
    this.comment = make("textarea", { rows: 1, maxLength: 10000, placeholder: "Comment (c, then Esc)", ariaLabel: "Comment" });
    this.comment.oninput = () => this.saver.give("comment", this.comment.value);
    this.status = make("p", { className: "label-status", role: "status" });
    const about = task.rubrics.filter((rubric) => !rubric.scale).map((rubric) => make("div", { className: "label-about" }, ...describeRubric(rubric, this.language)));
    this.list = make("div", { className: "label-rubrics" }, ...this.rows.map((row) => row.element), ...about);
    const hint = make("p", { className: "quiet label-hint" }, "Enter goes on. Backspace clears.", asked.length > 1 && " j and k move.");
    this.element = make("div", { className: "label-form", tabIndex: -1 }, this.list, this.comment, this.status, hint);
    this.mark(this.firstMissing);
  }

  makeRow(rubric, at) {
    const key = rubric.scale ? SCORE + rubric.code : "winner";
    const control = makeControl(rubric, (value) => (control.choices ? this.choose(at, value) : this.saver.give(key, value)));
    const element = make("div", { className: "label-rubric" }, ...describeRubric(rubric, this.language), control.element);
    element.dataset.rubric = rubric.code ?? key;
    element.onclick = (event) => event.target.closest("button, input, label, summary") || this.moveTo(at);
    control.element.addEventListener("focusin", () => this.mark(at));
    return { ...rubric, key, control, element };
  }

  get firstMissing() {
    return this.rows.findIndex((row) => this.saver.answer(row.key) === null);
  }

  // Why something on the screen will not be saved.
  get problem() {
    return this.saver.error ?? this.rows.map((row) => row.control.problem).find(Boolean);
  }

  get isUnsaved() {
    return Boolean(this.problem || this.saver.waiting.some((request) => request.key));
  }

  // What is saved, in words.
  get summary() {
    const { scores, winner } = this.saver.label;
    return this.rows.flatMap(({ code, name, control }) => {
      const value = code ? scores[code] : winner;
      const words = control.choices?.find(([choice]) => choice === value)?.[1] ?? value?.toLocaleString("en");
      return words ? `${code ? name : ""} ${words}`.trim() : [];
    }).join(", ");
  }

  show(notice) {
    const { saver } = this;
    this.rows.forEach(({ key, code, control, element }, at) => {
      element.classList.toggle("active", at === this.marked);
      control.show(saver.answer(key), saver.saved[key], saver.label?.scores[code]);
    });
    const comment = saver.answer("comment") ?? "";
    if (this.comment.value.trim() !== comment.trim()) this.comment.value = comment;
    const isAnySaved = Object.values(saver.saved).some((answer) => answer || answer === 0);
    const state = saver.waiting.length ? "Saving…" : isAnySaved ? "Saved" : "";
    if (notice !== undefined) this.notice = notice;
    const problem = this.problem ? `Not saved. ${this.problem}` : this.notice;
    this.status.replaceChildren(problem ? make("span", { className: "bad" }, problem) : state);
    this.status.ariaBusy = Boolean(saver.sending);
  }

  mark(at) {
    this.marked = Math.max(0, Math.min(at, this.rows.length - 1));
    this.digits = "";
    this.show("");
  }

  moveTo(at) {
    this.mark(at);
    const { element, control } = this.rows[this.marked];
    (control.field ?? this.element).focus({ preventScroll: true });
    control.field?.select();
    this.list.scrollTop = element.offsetTop - Math.max(0, this.list.clientHeight - element.offsetHeight) / 2;
  }

  choose(at, value) {
    this.saver.give(this.rows[at].key, value);
    this.moveTo(at + 1);
  }

  changeRater(rater) {
    this.saver.changeRater(rater);
    this.mark(0);
  }

  // A score that may go on, as 1 may to 10, is saved and keeps the mark. Any other digit then belongs to the next rubric.
  typeDigit(digit) {
    const { key, control } = this.rows[this.marked];
    const digits = this.digits + digit;
    const scores = (control.choices ?? []).filter(([, words]) => words.startsWith(digits)).map(([score]) => score);
    if (scores.length === 1 && `${scores[0]}` === digits) return this.choose(this.marked, scores[0]);
    if (scores.length) {
      this.digits = digits;
      if (scores.includes(Number(digits))) this.saver.give(key, Number(digits));
      return this.show("");
    }
    if (!this.digits) return this.show(`${digit} is not a score for ${this.rows[this.marked].name}`);
    this.moveTo(this.marked + 1);
    return this.press(digit);
  }

  // Returns false for a key that the browser should handle.
  press(key) {
    const { control, key: answerKey } = this.rows[this.marked];
    const choiceOf = (row) => row.control.choices?.find((choice) => choice[2] === key);
    const lettered = this.rows.findIndex((row, at) => at >= this.marked && choiceOf(row));
    if (lettered >= 0) this.choose(lettered, choiceOf(this.rows[lettered])[0]);
    else if (key === "p" || key === "f") this.show(`${key} is not a score for ${this.rows[this.marked].name}`);
    else if (key === "c") this.comment.focus();
    else if (key === "j" || key === "k") this.moveTo(this.marked + (key === "j" ? 1 : -1));
    else if (key === "enter") this.goOn();
    else if (control.field?.type === "text" && /^([-.,\d]|backspace)$/.test(key)) {
      if (document.activeElement !== control.field) this.moveTo(this.marked);
      return false;
    } else if (key === "backspace") {
      this.saver.give(answerKey, null);
      this.mark(this.marked);
    } else return /^[-\d]$/.test(key) && this.typeDigit(key) !== false;
    return true;
  }

  // Only this leaves a response, so a key too many never scores one that is unread.
  goOn() {
    const missing = this.firstMissing;
    if (missing < 0) return this.onFinished();
    this.moveTo(missing);
  }

  // Returns whether the key was the form's.
  onKey(event) {
    if (event.target === this.comment && event.key === "Escape" && !event.isComposing) this.moveTo(this.marked);
    else if (!isCommand(event) || (event.key === "Enter" && event.target.matches("a, button, summary"))) return false;
    else if (event.repeat ? event.key !== "Enter" : !this.press(event.key.toLowerCase())) return false;
    event.preventDefault();
    return true;
  }
}

// In the comment, the rater's name and a menu, every key is text.
function isCommand(event) {
  const isText = event.target.matches("textarea, select, input:not(.label-rubric *, [type=checkbox])");
  return !(isText || event.ctrlKey || event.metaKey || event.altKey || event.isComposing);
}

let form = null; // the one on the screen
addEventListener("beforeunload", (event) => form?.isUnsaved && event.preventDefault());
