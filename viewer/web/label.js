// The queue. The address holds the mode and the place, so a reload comes back to the same response.

const part = (id) => document.getElementById(id);
let [task, isMoving] = [null, false];

function showProgress({ n_labelled, file }) {
  const place = task.seen ? `${task.at.toLocaleString("en")} of ${task.total.toLocaleString("en")} · ` : "";
  part("place").replaceChildren(place, make("span", {}, `${n_labelled.toLocaleString("en")} labelled`));
  part("file").replaceChildren(...describeFile(file));
  part("skip").firstChild.textContent = form?.firstMissing < 0 ? "Next" : "Skip";
}

function describeEnd(query) {
  if (!task.total) return [query.mode === "pairs" ? "No test item of this run has two different responses to compare." : "This run has no responses to test items."];
  const again = make("button", { type: "button", onclick: () => go(fromTop) }, "Go to any that you skipped");
  return [make("p", { className: "lead" }, "This is the end of the queue."), again];
}

async function showAgreement(query) {
  const asked = task;
  const html = await ask("agreement", query).then((reply) => reply.html, (error) => make("p", { className: "warning" }, error.message).outerHTML);
  if (task === asked) part("agreement").innerHTML = html; // the server escapes every text in it
}

// The history holds the last label and the answers that it replaced, so that it can be undone after a reload too.
function remember(last, query) {
  const search = `?${new URLSearchParams(query)}`;
  // Browsers limit how often the history may change, and a comment is saved at every letter.
  if (search !== location.search || JSON.stringify(last) !== JSON.stringify(history.state)) history.replaceState(last, "", search);
  part("last").hidden = !last;
  if (last) part("last").firstChild.textContent = `Last label, no. ${last.query.at} as ${last.rater}: ${last.summary || "cleared"}`;
}

function onReply(reply) {
  const { query, seen, replaced } = form.saver;
  const rater = (task.rater = reply.rater ?? task.rater);
  const isChanged = Object.keys(replaced).length;
  remember(isChanged ? { query, seen, replaced, rater, summary: form.summary } : history.state, { ...query, rater });
  showProgress(reply);
  showRater(part("rater"), reply);
  if (reply.rater) showAgreement(query);
}

async function undo() {
  if (!history.state) return { at: task.at };
  const { query, seen, replaced } = history.state;
  const { label } = await ask("response", query);
  for (const [key, { from, to }] of Object.entries(replaced)) {
    if (holds(label, key, to)) await saveAnswer(query, seen, key, from); // or else another window has changed it
  }
  remember(null, query);
  part("mode").value = query.mode;
  return { at: query.at };
}

// `findPlace` gives `at`, a place, or `after`, for the next that is unlabelled after it. It is called once all is saved.
async function go(findPlace) {
  if (isMoving) return;
  document.body.ariaBusy = part("labelling").inert = part("rater").disabled = part("mode").disabled = isMoving = true;
  try {
    await form?.saver.flush();
    if (form?.problem && !confirm(`Not saved. ${form.problem}\nLeave it?`)) return;
    const where = await findPlace();
    const chosen = { mode: part("mode").value, rater: part("rater").value };
    task = await ask("response", { ...chosen, ...where });
    const query = { ...chosen, rater: task.rater, at: task.at };
    remember(history.state, query);
    // A rater who takes over on this response goes on from the top of the queue.
    const onFinished = () => go(() => ({ after: task.rater === query.rater ? query.at : 0 }));
    form = task.seen ? new LabelForm(task, query, { onReply, onFinished }) : null;
    if (form) part("shown").innerHTML = task.html; // the server escapes every text in it
    else part("shown").replaceChildren(make("div", { className: "card" }, ...describeEnd(query)));
    part("form").replaceChildren(form?.element ?? "");
    // The last figures may hold this response's label, and so tell of its score.
    if (!where.after || form?.summary) part("agreement").replaceChildren();
    document.body.dataset.mode = query.mode;
    part("back").disabled = task.at === 1;
    part("skip").disabled = !form;
    part("problem").hidden = true;
    showRater(part("rater"), task);
    showProgress(task);
    scrollTo(0, 0);
    showAgreement(query);
  } catch (error) {
    Object.assign(part("problem"), { hidden: false, textContent: error.message });
    scrollTo(0, 0);
  } finally {
    document.body.ariaBusy = part("labelling").inert = part("rater").disabled = part("mode").disabled = isMoving = false;
    part("labelling").hidden = !task?.total;
    form?.moveTo(form.marked);
  }
}

const fromTop = () => ({});
part("back").onclick = () => go(() => ({ at: task.at - 1 }));
part("skip").onclick = () => go(() => ({ at: task.at + 1 }));
part("undo").onclick = () => go(undo);
part("mode").onchange = () => go(fromTop);
watchRater(part("rater"), (name) => (form ? form.changeRater(name) : go(fromTop)));
document.addEventListener("keydown", (event) => {
  if (isMoving || !task || form?.onKey(event) || !isCommand(event) || event.repeat) return;
  const isCaretMove = event.key.startsWith("Arrow") && event.target.type === "text" && event.target.value;
  const button = { ArrowLeft: "back", ArrowRight: "skip", u: "undo" }[event.key];
  if (isCaretMove || !(button || event.key === "s")) return;
  event.preventDefault();
  if (button) part(button).click();
  else document.body.classList.toggle("show-source");
});

const given = new URLSearchParams(location.search);
part("mode").value = given.get("mode") ?? "rubrics";
part("rater").value = part("rater").defaultValue = given.get("rater") ?? windowRater();
go(() => (given.has("at") ? { at: given.get("at") } : {}));
