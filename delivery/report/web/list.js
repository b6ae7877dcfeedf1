// The three views of a run's page, and their addresses:
//   #best and the other sections of the summary
//   #responses?q=&sort=&only=&system=&scenario=&slice=&language=&rubric=&split=&min=&max=&page=
//   #response?item=&system=&trial=&view=all&source=1, then the list's parameters, with its `system` as `list_system`.
//     After a switch of system, `at_system` and `at_trial` name the response whose place in the list is kept.

// Python rounds an exact half to the even digit, and the page must show what the terminal shows.
function fixed(value, digits = 2) {
  const shown = { minimumFractionDigits: digits, maximumFractionDigits: digits, useGrouping: false };
  const isHalf = Math.abs((value * 2 ** (digits + 1)) % 2) === 1;
  return isHalf ? value.toLocaleString("en", { ...shown, roundingMode: "halfEven" }) : value.toFixed(digits);
}

// One fail in 10,000 is not shown as 100%.
function percentage(rate) {
  if (rate >= 0.9995 && rate < 1 - 1e-9) return ">99.9%";
  return rate > 1e-9 && rate < 0.0005 ? "<0.1%" : `${fixed(100 * rate, 1)}%`;
}

function startViews() {
  const byId = (id) => document.getElementById(id);
  const served = byId("summary-view").dataset;
  const source = served.run ? servedSource(served) : embeddedSource();
  const form = byId("filters");
  const FILTERS = ["q", "sort", "only", "system", "scenario", "slice", "language", "rubric", "split", "min", "max"];
  const pageTitle = document.title;

  // Stored texts become text nodes, and are never parsed as HTML.
  function make(tag, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children.filter(Boolean));
    return made;
  }
  const counted = (number) => number.toLocaleString("en");
  const problem = (error) => make("p", { className: "bad", role: "alert" }, error.message.replaceAll("`", ""));
  const link = (element, href) => (href ? (element.href = href) : element.removeAttribute("href"));

  const given = (query) => Object.fromEntries(Object.entries(query).filter(([, value]) => value));
  const filtersOf = (query) => given(Object.fromEntries(FILTERS.map((name) => [name, query[name]])));
  const address = (view, query) => `#${view}?${new URLSearchParams(given(query))}`.replace(/\?$/, "");
  const listAddress = (filters, page) => address("responses", { ...filters, page: page > 1 && page });
  const responseAddress = ({ item_id, system, trial }, filters, switches) =>
    address("response", { item: item_id, system, trial, ...switches, ...given({ ...filters, system: "", list_system: filters.system }) });
  function readAddress() {
    const [, view, query] = location.hash.match(/^#?([^?]*)\??(.*)$/s);
    return [view, given(Object.fromEntries(new URLSearchParams(query)))];
  }

  // The list. The bounds of a pass rate are typed in percent, and are shares in the address.

  const BOUNDS = { min: "Min", max: "Max" };
  const scaled = (bound, factor) => String(Number((bound * factor).toPrecision(12)));
  let boundUnit = 1;

  function fillFilters(choices, filters) {
    const names = new Map(Object.entries(JSON.parse(form.dataset.names)).flatMap(([part, entries]) =>
      Object.entries(entries).filter(([code, name]) => name !== code).map(([code, name]) => [`${part} ${code}`, `${code}: ${name}`])));
    const named = (part) => choices[part].map((code) => [code, names.get(`${part} ${code}`) ?? code]);
    const all = (part, words) => [["", words], ...(choices[part].length > 1 ? named(part) : [])];
    const { change, people, judges, sometimes } = choices.has;
    const options = {
      sort: [
        ["", "Lowest score first"], ["-score", "Highest score first"],
        change && ["change", "Largest fall first"], change && ["-change", "Largest rise first"],
        people && ["people", "Furthest from people first"], judges && ["judges", "Judges furthest apart first"],
        ["item", "In the items' order"],
      ],
      only: [
        ["", "All responses"], ["scored", "With a score"], ["failed", "Failures"], sometimes && ["sometimes", "Items that pass only sometimes"],
        change && ["worse", "Worse than the base"], change && ["better", "Better than the base"], people && ["labelled", "Labelled by people"],
      ],
      system: all("system", "All systems"),
      scenario: all("scenario", "All scenarios"),
      slice: all("slice", "All slices"),
      language: all("language", "All languages"),
      rubric: [["", choices.metric ?? "Overall score"], ...named("rubric")],
      split: [["", "Test items"], choices.split.includes("train") && ["train", "Train items"]],
    };
    const { rubric = "overall" } = filters;
    boundUnit = !isMetric(choices, rubric) && choices.pass_fail.judge.includes(rubric) ? 100 : 1;
    const defaults = { sort: "score", rubric: "overall", split: "test" };
    for (const name of FILTERS) {
      const control = form.elements[name];
      let value = filters[name] === defaults[name] ? "" : filters[name] ?? "";
      if (name in BOUNDS) {
        control.placeholder = `${BOUNDS[name]} ${boundUnit === 100 ? "%" : "score"}`;
        value &&= scaled(value, boundUnit);
      }
      if (options[name]) {
        const known = options[name].filter(Boolean);
        if (!known.some(([one]) => one === value)) known.push([value, value]); // a filter in force is always in sight
        const key = JSON.stringify(known);
        if (control.shownOptions !== key) control.replaceChildren(...known.map(([one, words]) => new Option(words, one)));
        Object.assign(control, { shownOptions: key, hidden: known.length < 2 });
      }
      if (control !== typedIn) control.value = value;
      control.classList.toggle("set", Boolean(value));
    }
  }

  // Between fail and pass, a score is the share of the repeats, judges, raters or rubrics that passed.
  function showScore(choices, value, rubric, by = "judge") {
    if (isMetric(choices, rubric)) return fixed(value, 4);
    return choices.pass_fail[by].includes(rubric) ? ["fail", "pass"][value] ?? `${percentage(value)} pass` : fixed(value);
  }
  const isMetric = (choices, rubric) => (rubric === "overall" ? Boolean(choices.metric) : choices.metrics.includes(rubric));

  function showRow(row, filters, choices) {
    const { rubric = "overall" } = filters;
    const { score, change, people, judges } = row;
    const on = (detail) => (detail.rubric === rubric ? "" : ` on ${detail.rubric}`);
    const shown = (value, detail, by) => showScore(choices, value, detail.rubric, by);
    const digits = isMetric(choices, rubric) ? 4 : 2;
    const notes = [
      row.failure && (row.is_failed || score === null) && make("span", { className: "fell" }, row.failure),
      row.n_passed && make("span", {}, `the item passes ${row.n_passed} of ${row.n_trials} trials`),
      change && make("span", { className: change < 0 ? "fell" : "rose" }, `${change < 0 ? "−" : "+"}${fixed(Math.abs(change), digits)} from the base`),
      people && make("span", { className: "by-people" },
        `people ${shown(people.people, people, "people")}${on(people) && people.judge != null ? `, judge ${shown(people.judge, people)}` : ""}${on(people)}`),
      judges && filters.sort === "judges" && make("span", {}, `judges ${shown(judges.low, judges)} to ${shown(judges.high, judges)}${on(judges)}`),
    ];
    const about = [row.scenario !== "default" && row.scenario, row.item_id, row.n_trials > 1 && `trial ${row.trial}`].filter(Boolean).join(" · ");
    return make("a", { className: "row", href: responseAddress(row, filters, switches) },
      make("span", { className: score === null ? "row-score none" : "row-score" }, score === null ? "no score" : showScore(choices, score, rubric)),
      make("span", { className: "row-name" }, make("b", {}, row.system), " ", make("span", { className: "about" }, about)),
      make("span", { className: "row-notes" }, ...notes),
      make("span", { className: "row-preview", lang: row.language }, row.preview));
  }

  function showPages(filters, page, last) {
    const near = [...new Set([1, page - 1, page, page + 1, last])].filter((one) => one >= 1 && one <= last);
    const to = (one, words, properties) => make("a", { href: listAddress(filters, one), ...properties }, words);
    return last < 2 ? [] : [
      page > 1 && to(page - 1, "‹ Previous", { rel: "prev" }),
      ...near.flatMap((one, at) => [one - near[at - 1] > 1 && "…", to(one, counted(one), { ariaCurrent: one === page ? "page" : null })]),
      page < last && to(page + 1, "Next ›", { rel: "next" }),
    ].filter(Boolean);
  }

  async function loadList(query) {
    const filters = filtersOf(query);
    const found = await source.page(given({ ...filters, page: query.page })).catch((error) => ({ error }));
    return () => {
      const { total, page, page_size, rows, choices, error } = found;
      document.title = `Responses · ${pageTitle}`;
      byId("clear").hidden = !error && Object.keys(filters).every((name) => name === "sort");
      byId("pages").replaceChildren(...(error ? [] : showPages(filters, page, Math.ceil(total / page_size))));
      byId("found").textContent = "";
      if (error) return byId("rows").replaceChildren(problem(error));
      fillFilters(choices, filters);
      const first = (page - 1) * page_size;
      const range = total > page_size ? `${counted(first + 1)} to ${counted(first + rows.length)} of ` : "";
      const part = document.querySelector("#left-out[data-is-part]") ? " in this file, which holds only a part of the run" : "";
      byId("found").textContent = `${range}${counted(total)} response${total === 1 ? "" : "s"}${part}.`;
      byId("rows").replaceChildren(...rows.map((row) => showRow(row, filters, choices)));
      if (!total) byId("rows").append(make("p", { className: "quiet" }, "No response fits these filters."));
      return byId("rows").children[rows.findIndex((row) => row.item_id === lastRead?.item_id && row.system === lastRead.system && row.trial === lastRead.trial)];
    };
  }

  // One response.

  async function findPlace(filters, item, system, trial) {
    const { rows, page, page_size, total } = await source.page(given({ ...filters, find_item: item, find_system: system, find_trial: String(trial) }));
    const at = rows.findIndex((row) => row.item_id === item && (!system || (row.system === system && row.trial === trial)));
    if (at < 0) return {};
    const place = (page - 1) * page_size + at + 1;
    const beside = async (step, edge) => rows[at + step] ?? (await source.page({ ...filters, page: String(page + step) })).rows.at(edge);
    return { row: rows[at], page, place, total, previous: place > 1 && (await beside(-1, -1)), next: place < total && (await beside(1, 0)) };
  }

  async function loadResponse(query) {
    const filters = filtersOf({ ...query, system: query.list_system });
    const item = query.item ?? "";
    const wanted = { system: query.system, trial: Number(query.trial ?? 0) };
    const listed = query.at_system ? { system: query.at_system, trial: Number(query.at_trial ?? 0) } : wanted;
    const [article, found] = await Promise.all([source.item(item).catch(problem), findPlace(filters, item, listed.system, listed.trial).catch(() => ({}))]);
    return () => {
      const answers = [...article.querySelectorAll(".answer")].map((element) =>
        ({ item_id: item, system: element.dataset.system, trial: Number(element.dataset.trial), title: element.querySelector("h3 span").textContent, element }));
      const { system, trial } = wanted.system ? wanted : found.row ?? answers[0] ?? wanted;
      const own = answers.find((answer) => answer.system === system && answer.trial === trial);
      const missing = answers.length && !own && problem(new Error(`The system "${system}" has no response to this item${trial ? ` in trial ${trial}` : ""}.`));
      lastRead = found.row;
      const keepingPlace = (answer) => {
        const isListed = !lastRead || (answer.system === lastRead.system && answer.trial === lastRead.trial);
        return responseAddress(answer, filters, isListed ? switches : { ...switches, at_system: lastRead.system, at_trial: lastRead.trial });
      };
      switches = given({ view: query.view === "all" && "all", source: query.source && "1" });
      document.title = `${item} · ${system ?? ""} · ${pageTitle}`;
      const about = [found.row?.scenario !== "default" && found.row?.scenario, item].filter(Boolean).join(" · ");
      byId("response-title").textContent = about;
      byId("response-body").replaceChildren(missing || article);
      byId("place").textContent = found.place ? `${counted(found.place)} of ${counted(found.total)}` : "";
      link(byId("to-list"), listAddress(filters, found.page));
      byId("side-by-side").parentElement.hidden = answers.length < 2;
      applySwitches = () => {
        for (const side of ["previous", "next"]) link(byId(side), found[side] && responseAddress(found[side], filters, switches));
        byId("systems").replaceChildren(...(answers.length > 1 || missing ? answers : []).map((answer) =>
          make("a", { href: keepingPlace(answer), ariaCurrent: answer === own ? "true" : null }, answer.title)));
        byId("side-by-side").checked = Boolean(switches.view);
        byId("source").checked = document.body.classList.toggle("show-source", Boolean(switches.source));
        if (own) startItem(article, own.element, Boolean(switches.view));
        return keepingPlace({ item_id: item, system, trial });
      };
      applySwitches();
      if (own) document.dispatchEvent(new CustomEvent("saiten:response", { detail: { item, system, trial, title: own.title, article } }));
      return byId("response-title");
    };
  }

  // Going from one address to another. Each entry of the history keeps its own scroll position.

  let [switches, applySwitches, lastRead, typedIn, typing] = [{}];
  let [turn, entry, pressed] = [0, null, Promise.resolve()];
  const scrolls = new Map();
  history.scrollRestoration = "manual";

  async function route() {
    const [view, query] = readAddress();
    const load = { responses: loadList, response: loadResponse }[view.match(/^responses?$/)];
    const own = ++turn;
    if (!document.body.ariaBusy) scrolls.set(entry, scrollY);
    if (!history.state) history.replaceState(Math.random(), "");
    entry = history.state;
    document.body.ariaBusy = "true";
    const show = await load?.(query);
    if (own !== turn) return;
    const shown = load ? (view === "response" ? "response" : "list") : "summary";
    const hasMoved = document.body.dataset.view !== shown;
    document.body.dataset.view = shown;
    for (const one of ["summary", "list", "response"]) byId(`${one}-view`).hidden = one !== shown;
    byId("to-responses").ariaCurrent = load ? "page" : null;
    document.body.classList.remove("show-source");
    document.title = pageTitle;
    const focused = show?.();
    if (scrolls.has(entry)) scrollTo(0, scrolls.get(entry));
    else if (!load && byId(view)) byId(view).scrollIntoView();
    else scrollTo(0, 0);
    if (hasMoved || shown === "response") focused?.focus({ preventScroll: shown === "response" });
    document.body.ariaBusy = null;
  }

  // Typing makes one entry in the history, and not one for each letter.
  function filter({ target }) {
    clearTimeout(typing);
    if (document.body.dataset.view !== "list") return;
    const typed = Object.fromEntries(new FormData(form));
    for (const name in BOUNDS) typed[name] &&= scaled(typed[name], 1 / boundUnit);
    const next = listAddress(filtersOf(typed));
    if (next === location.hash) return;
    if (target === typedIn) history.replaceState(history.state, "", next);
    else history.pushState(null, "", next);
    typedIn = target.tagName === "INPUT" ? target : null;
    loading = route();
  }
  function onInput(event) {
    clearTimeout(typing);
    if (event.isComposing) return; // an input method has not settled on the characters yet
    if (event.target.tagName === "SELECT") filter(event);
    else typing = setTimeout(filter, 250, event);
  }
  form.addEventListener("input", onInput);
  form.addEventListener("compositionend", onInput);
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("keydown", (event) => event.key === "Enter" && !event.isComposing && filter(event));

  byId("response-view").querySelector(".switches").addEventListener("change", () => {
    switches = given({ view: byId("side-by-side").checked && "all", source: byId("source").checked && "1" });
    if (!document.body.ariaBusy) history.replaceState(history.state, "", applySwitches());
  });

  byId("copy-link").addEventListener("click", async ({ target }) => {
    await navigator.clipboard.writeText(source.link());
    target.textContent = "Copied";
    setTimeout(() => (target.textContent = "Copy link"), 1500);
  });

  const moveInList = (step) => {
    const rows = [...byId("rows").querySelectorAll("a")];
    rows[Math.max(0, rows.indexOf(document.activeElement) + step)]?.focus();
  };
  // A key that is pressed while a response loads waits for it.
  const press = (id) => () => (pressed = pressed.then(async () => {
    await loading;
    byId(id).click();
    await new Promise((resolve) => setTimeout(resolve));
  }));
  const KEYS = {
    list: { j: () => moveInList(1), k: () => moveInList(-1), "/": () => form.elements.q.focus() },
    response: {
      j: press("next"), ArrowRight: press("next"), k: press("previous"), ArrowLeft: press("previous"),
      a: press("side-by-side"), s: press("source"), Escape: press("to-list"),
    },
  };
  addEventListener("keydown", (event) => {
    const isTyping = event.target.matches?.("textarea, select, input:not([type=checkbox])");
    const isTaken = event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || (event.shiftKey && event.key !== "/");
    const act = !isTyping && !isTaken && KEYS[document.body.dataset.view]?.[event.key];
    if (!act) return;
    event.preventDefault();
    if (!(event.repeat && document.body.ariaBusy)) act();
  });

  addEventListener("popstate", () => {
    clearTimeout(typing);
    typedIn = null;
    loading = route();
  });
  let loading = route();
  return loading;
}

// The other scripts of the page come first, so that they hear of the first response.
addEventListener("DOMContentLoaded", async () => {
  if (document.getElementById("list-view")) await startViews();
  document.body.dataset.ready = "true";
});
