// What a rater answers with. Each control has an `element`, and `show(given, saved, score)`, and calls `give` at every change.

function make(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

// `choices` has a value, its words and its key for each button. The second half of a double click is ignored,
// since the first may have moved another button under the pointer.
function makeButtons(choices, name, give) {
  const buttons = choices.map(([value, words, key]) =>
    make("button", { type: "button", value, onclick: (event) => event.detail > 1 || give(value) }, words, key && " ", key && make("kbd", {}, key)));
  return {
    choices,
    element: make("div", { className: "label-choices", role: "group", ariaLabel: name }, ...buttons),
    show(given, saved) {
      for (const button of buttons) {
        button.ariaPressed = button.value === `${saved}`;
        button.classList.toggle("typed", button.value === `${given}`);
      }
    },
  };
}

// Text that is no score on the scale stays in the field, and leaves the rubric unscored.
function makeNumberField({ min, max }, name, give) {
  const field = make("input", { inputMode: min < 0 ? "text" : "decimal", autocomplete: "off", ariaLabel: name, placeholder: `${min} to ${max}` });
  const read = () => {
    const score = Number(field.value.normalize("NFKC").replace(",", ".").trim() || NaN);
    return min <= score && score <= max ? score : null;
  };
  field.oninput = () => give(read());
  return {
    field,
    element: make("div", { className: "label-choices" }, field),
    show(given) {
      if (read() !== given) field.value = given ?? "";
      this.problem = field.value && read() === null && `${name} takes a number from ${min} to ${max}.`;
      field.ariaInvalid = Boolean(this.problem);
    },
  };
}

function makeTicks(criteria, name, give) {
  let met = [];
  const toggle = (text) => give(met.includes(text) ? met.filter((other) => other !== text) : [...met, text]);
  const boxes = criteria.map(([text]) => make("input", { type: "checkbox", value: text, onchange: () => toggle(text) }));
  const none = make("input", { type: "checkbox", onchange: () => give(none.checked ? [] : null) });
  const share = make("output", { className: "quiet" });
  const lines = criteria.map(([text], at) => make("label", {}, boxes[at], text));
  return {
    field: boxes[0],
    element: make("div", { className: "label-ticks", role: "group", ariaLabel: name },
      make("p", { className: "quiet" }, "Tick all that the response does, faults too."), ...lines, make("label", {}, none, make("i", {}, "None of these")), share),
    show(given, saved, score) {
      met = criteria.map(([text]) => text).filter((text) => given?.includes?.(text));
      for (const box of boxes) box.checked = met.includes(box.value);
      none.checked = given?.length === 0;
      share.value = score === undefined ? "" : `Score: ${score.toFixed(2)}`;
    },
  };
}

function makeControl({ scale, criteria, name }, give) {
  if (!scale) return makeButtons([["a", "A is better", "a"], ["tie", "Tie", "t"], ["b", "B is better", "b"]], name, give);
  if (criteria) return makeTicks(criteria, name, give);
  if (scale.is_pass_fail) return makeButtons([[1, "Pass", "p"], [0, "Fail", "f"]], name, give);
  if (!scale.is_whole || scale.max - scale.min > 10) return makeNumberField(scale, name, give);
  return makeButtons(Array.from({ length: scale.max - scale.min + 1 }, (_, at) => [scale.min + at, `${scale.min + at}`]), name, give);
}

function describeRubric({ name, description, scale, criteria, bands = [] }, lang) {
  const lines = bands.map(([band, text]) => make("p", { lang }, make("b", {}, band), ` ${text}`));
  return [
    make("h4", { lang }, name),
    description && make("p", { lang, className: "label-description" }, description),
    !scale && criteria && make("ul", { lang }, ...criteria.map(([text, weight]) => make("li", {}, `${text} (weight ${weight})`))),
    lines.length && make("details", {}, make("summary", {}, "What the scores mean"), ...lines),
  ];
}
