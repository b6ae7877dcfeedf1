// The rater's name. A window keeps its own, and a new window starts with the last that was typed.

function windowRater() {
  try {
    return (sessionStorage.saitenRater ??= localStorage.saitenRater ?? "");
  } catch {
    return ""; // the browser allows no storage
  }
}

function keepRater(name, ...stores) {
  try {
    for (const store of stores) window[store].saitenRater = name;
  } catch {}
}

function watchRater(field, onChange) {
  field.setAttribute("list", "raters");
  field.after(make("datalist", { id: "raters" }));
  field.addEventListener("keydown", (event) => ["Enter", "Escape"].includes(event.key) && !event.isComposing && field.blur());
  // Not at `change`, which choosing from the list raises while the keys still go to this field.
  field.onblur = () => {
    if (field.value === field.defaultValue) return;
    field.defaultValue = field.value;
    keepRater(field.value, "sessionStorage", "localStorage");
    onChange(field.value);
  };
}

// The server gives the name as the file spells it, and the file's other names.
function showRater(field, { rater, raters }) {
  if (!raters || field.value !== field.defaultValue) return;
  field.value = field.defaultValue = rater;
  field.list.replaceChildren(...raters.map((name) => new Option(name)));
  keepRater(rater, "sessionStorage");
}
