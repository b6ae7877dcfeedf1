// The queue. The address holds the mode and the place, so a reload comes back to the same response.

const part = (id) => document.getElementById(id);
let [form, task, isMoving] = [null, null, false];

function showProgress({ n_labelled, file }) {
  const place = task.seen ? `${task.at.toLocaleString("en")} of ${task.total.toLocaleString("en")} · ` : "";
  part("place").replaceChildren(place, make("span", {}, `${n_labelled.toLocaleString("en")} labelled`));
  part("file").replaceChildren(...describeFile(file));
  part("skip").firstChild.textContent = form?.isComplete ? "Next" : "Skip";
}

function describeEnd(query) {
  if (!task.total) return [query.mode === "pairs" ? "No test item of this run has two different responses to compare." : "This run has no responses to test items."];
  const again = make("button", { type: "button", onclick: () => go({}) }, "Go to any that you skipped");
  return [make("p", { className: "lead" }, "This is the end of the queue."), again];
}

async function showAgreement(query) {
  const asked = task;
  const html = await ask("agreement", query).then((reply) => reply.html, (error) => make("p", { className: "warning" }, error.message).outerHTML);
  if (task === asked) part("agreement").innerHTML = html; // the server escapes every text in it
}

// `where` has `at`, a place, or `after`, for the next that is unlabelled after it.
async function go(where) {
  if (isMoving) return;
  isMoving = true;
  document.body.ariaBusy = true;
  try {
    if (form && !(await form.flush()) && !confirm("The comment is not saved. Leave it?")) return;
    const chosen = { mode: part("mode").value, rater: part("rater").value };
    task = await ask("response", { ...chosen, ...where });
    const query = { ...chosen, rater: (part("rater").value = task.rater), at: task.at };
    history.replaceState(null, "", `?${new URLSearchParams(query)}`);
    form = task.seen ? new LabelForm(task, query, { onSaved: showProgress, onFinished: () => go({ after: query.at }) }) : null;
    if (form) part("shown").innerHTML = task.html; // the server escapes every text in it
    else part("shown").replaceChildren(make("div", { className: "card" }, ...describeEnd(query)));
    part("form").replaceChildren(form?.element ?? "");
    form?.activate(form.active);
    // The last figures may hold this response's label, and so tell of its score.
    if (!where.after || task.label?.winner || Object.keys(task.label?.scores ?? {}).length) part("agreement").replaceChildren();
    document.body.dataset.mode = query.mode;
    part("back").disabled = task.at === 1;
    part("skip").disabled = !form;
    part("problem").hidden = true;
    showProgress(task);
    document.activeElement?.blur();
    scrollTo(0, 0);
    showAgreement(query);
  } catch (error) {
    Object.assign(part("problem"), { hidden: false, textContent: error.message });
    scrollTo(0, 0);
  } finally {
    isMoving = false;
    document.body.ariaBusy = false;
    part("labelling").hidden = !task?.total;
  }
}

part("back").onclick = () => go({ at: task.at - 1 });
part("skip").onclick = () => go({ at: task.at + 1 });
part("mode").onchange = () => go({});
part("rater").onchange = () => (raterName(part("rater").value), go({}));
addEventListener("pagehide", () => form?.flush());
document.addEventListener("keydown", (event) => {
  if (isMoving || form?.onKey(event)) return;
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, textarea, select")) return;
  if (event.key === "s") document.body.classList.toggle("show-source");
  const move = { ArrowLeft: "back", ArrowRight: "skip" }[event.key];
  if (move && task) part(move).click();
});

const given = new URLSearchParams(location.search);
part("mode").value = given.get("mode") ?? "rubrics";
part("rater").value = given.get("rater") ?? raterName();
go(given.has("at") ? { at: given.get("at") } : {});
