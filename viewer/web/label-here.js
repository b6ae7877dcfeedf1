// Labelling a response in its own view, where its scores are in sight.

const rater = make("input", { id: "rater", maxLength: 80, size: 10, autocomplete: "off", defaultValue: windowRater() });
const body = make("div", {});
const panel = make("aside", { className: "label-here card", hidden: true }, make("h3", {}), make("label", { className: "label-settings" }, "as ", rater), body);
const opener = make("button", { type: "button", id: "label-opener", hidden: true, onclick: () => showPanel(panel.hidden) }, "Label ", make("kbd", {}, "l"));
let response = null;

async function openForm() {
  const [asked, query] = [response, { ...response, rater: rater.value }];
  try {
    const task = await ask("response", query);
    if (response !== asked || form) return;
    if (rater.defaultValue !== query.rater) return openForm();
    const file = make("div", { className: "quiet" }, ...describeFile(task.file));
    const why = make("p", { className: "quiet" }, "The judge's score is in sight, so this label is marked as not random, and does not count towards a judge's agreement. For that, use ", make("a", { href: LABEL_URL }, "the blind queue"), ".");
    form = new LabelForm(task, query, { onReply: (reply) => response === asked && showRater(rater, reply), onFinished: () => showPanel(false) });
    showRater(rater, task);
    body.replaceChildren(form.element, make("details", {}, make("summary", { className: "quiet" }, "Marked as not random"), why, file));
    form.moveTo(form.marked);
  } catch (error) {
    body.replaceChildren(make("p", { className: "warning" }, error.message));
  }
}

// It stays open while it has something to say about what is not saved.
async function showPanel(isOpen) {
  if (!isOpen && form && !(await form.saver.flush())) return;
  panel.hidden = !(opener.ariaExpanded = isOpen);
  if (isOpen && !form) openForm();
}

document.addEventListener("saiten:response", ({ detail: { item, system, trial, title, article } }) => {
  const left = form;
  left?.saver.flush().then(() => left.problem && alert(`The last label is not saved. ${left.problem}`));
  form = null;
  response = { item, system, trial };
  body.replaceChildren();
  panel.firstChild.textContent = `Label ${title}`;
  opener.hidden = false;
  showPanel(false);
  document.querySelector("#response-view > .toolbar").append(opener);
  article.after(panel);
});

watchRater(rater, (name) => form?.changeRater(name));
// Before the page's own keys, which an open form takes precedence over.
addEventListener("keydown", (event) => {
  if (!panel.parentElement?.checkVisibility()) return;
  if (!panel.hidden && form?.onKey(event)) event.stopPropagation();
  else if (isCommand(event) && (event.key === "l" || (event.key === "Escape" && !panel.hidden))) {
    showPanel(panel.hidden);
    event.preventDefault();
    event.stopPropagation();
  }
}, true);
