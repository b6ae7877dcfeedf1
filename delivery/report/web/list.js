// The responses: search, filters, and every system's answer to an item side by side.

const PAGE = 15;
const byId = (id) => document.getElementById(id);
const distinct = (values) => [...new Set(values)];
const isNumber = (value) => typeof value === "number";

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

// The rubrics that pass or fail, for the judge and for people, with `overall` if that score is a pass rate.
const passFail = { judge: [], people: [] };

// One response's score. Between fail and pass it is the share of the repeats, judges, raters or rubrics that passed.
function showScore(value, rubric, by = "judge") {
  return passFail[by].includes(rubric) ? ["fail", "pass"][value] ?? `${percentage(value)} pass` : fixed(value);
}

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null; // plain text, or JSON that was cut
  }
}

const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 1));

const textOf = (content) => (Array.isArray(content) ? content.map((part) => asText(part?.text ?? part)).join("\n") : asText(content));
const numbered = (passages) => [passages].flat().map((text, at) => `[${at + 1}] ${asText(text)}`).join("\n\n");

// Each turn's role and text, or null for a text that is no conversation.
function readTurns(text) {
  const chat = parsed(text);
  if (!Array.isArray(chat) || !chat.length || !chat.every((turn) => typeof turn?.role === "string")) return null;
  return chat.map(({ role, content, ...rest }) => {
    const calls = content && rest.tool_calls ? `\n${asText(rest.tool_calls)}` : "";
    return [role, content ? textOf(content) + calls : asText(content === "" && !rest.tool_calls ? "" : rest)];
  });
}

function readItem(row) {
  const turns = readTurns(row.input) ?? [["Input", row.input]];
  const context = parsed(row.context) ?? (row.context ? { context: row.context } : {});
  const asked = (turns.findLast(([role]) => role === "user") ?? turns.at(-1))[1];
  return { ...row, turns, asked, fields: new Map(Object.entries(context)), answers: new Map() };
}

function readResponses({ about, rows }) {
  const tables = Object.entries(about.columns);
  const items = new Map();
  for (const [code, id, ...values] of rows) {
    const [table, columns] = tables[code];
    const row = Object.fromEntries(columns.map((name, at) => [name, values[at]]));
    const item = items.get(id);
    const answer = item?.answers.get(row.system);
    if (table === "items") items.set(id, readItem({ ...row, id }));
    else if (table === "responses") {
      item.answers.set(row.system, { ...row, item, rubrics: new Map(), people: new Map(), metrics: new Map(), verdicts: [] });
    } else if (table === "label_scores") {
      for (const one of item.answers.values()) {
        const isIts = one.response_id === row.response_id && (row.system ?? one.system) === one.system;
        if (isIts) one.people.set(row.rubric, row.human_score);
      }
    } else if (table === "response_scores" && answer) answer.score = row.score;
    else if (table === "final_scores") answer?.rubrics.set(row.rubric, row.score);
    else if (table === "scores") answer?.verdicts.push(row);
    else if (table === "item_metrics") answer?.metrics.set(row.metric, row.value);
  }
  findCorrections([...items.values()]);
  return [...items.values()].flatMap((item) => [...item.answers.values()]);
}

// A scenario is one of corrections if many of its responses nearly repeat the input, or a field that the input quotes.
function findCorrections(items) {
  const sourceOf = (item, field) => {
    const text = field === null ? item.asked : item.fields.get(field);
    return typeof text === "string" && item.asked.includes(text) ? text : "";
  };
  for (const scenario of distinct(items.map((item) => item.scenario))) {
    const own = items.filter((item) => item.scenario === scenario);
    const sample = own.filter((_, at) => at % Math.ceil(own.length / 20) === 0);
    const scoreOf = (field) => {
      const best = sample.flatMap((item) => {
        const texts = [...item.answers.values()].slice(0, 5).map((one) => one.response).filter(Boolean);
        return texts.length ? Math.max(...texts.map((text) => likeness(sourceOf(item, field), text))) : [];
      });
      return best.sort((a, b) => b - a)[Math.floor(best.length / 3)] ?? 0;
    };
    const fields = [null, ...distinct(sample.flatMap((item) => [...item.fields.keys()]))];
    const [score, field] = fields.map((name) => [scoreOf(name), name]).sort((a, b) => b[0] - a[0])[0];
    if (score >= ALIKE) for (const item of own) item.source = sourceOf(item, field);
  }
}

const textBox = (item, ...nodes) => element("div", { className: "text", lang: item.language }, ...nodes);
const titled = (title, item, text) => [element("h4", {}, title), textBox(item, text)];

function badge(answer, value, metric, rubric = "overall") {
  if (isNumber(value)) return element("span", { className: "score" }, metric ? `${metric} ${fixed(value, 4)}` : showScore(value, rubric));
  const failure = answer.failure ?? answer.verdicts.find((verdict) => verdict.failure)?.failure;
  return element("span", { className: "score none" }, failure ? `no score: ${failure}` : "no score");
}

function showRubric(answer, rubric, score) {
  const verdicts = answer.verdicts.filter((verdict) => verdict.rubric === rubric);
  const people = answer.people.get(rubric);
  const reasons = verdicts.filter((verdict) => verdict.reason || verdict.failure).map((verdict) => {
    const given = !verdict.failure && passFail.judge.includes(rubric) ? showScore(verdict.score, rubric) : verdict.score;
    const who = verdicts.length > 1 ? `${verdict.judge}${verdict.failure ? "" : ` gave ${given}`}: ` : "";
    return element("p", { lang: answer.item.language }, who + (verdict.failure ? `failed (${verdict.failure})` : verdict.reason));
  });
  const figures = ` ${isNumber(score) ? showScore(score, rubric) : "no score"}${isNumber(people) ? ` · people ${showScore(people, rubric, "people")}` : ""}`;
  return element("div", { className: "rubric" }, element("b", {}, rubric), figures, ...reasons);
}

function showEvidence({ item, contexts, messages, metadata, cost_usd, latency_ms }) {
  const steps = messages && (readTurns(messages)?.map(([role, text]) => `▶ ${role}\n${text}`).join("\n\n") ?? messages);
  const figures = [
    ...(isNumber(cost_usd) ? [`Cost $${Number(cost_usd.toPrecision(3))}`] : []),
    ...(isNumber(latency_ms) ? [`${Math.round(latency_ms).toLocaleString("en")} ms`] : []),
  ];
  return [
    ...(contexts ? titled("Passages", item, numbered(contexts) || "None was retrieved.") : []),
    ...(steps ? titled(item.fields.has("turns") ? "The whole conversation" : "Trace", item, steps) : []),
    ...(metadata ? titled("Metadata", item, asText(parsed(metadata) ?? metadata)) : []),
    ...(figures.length ? [element("p", { className: "quiet" }, figures.join(" · "))] : []),
  ];
}

function showAnswer(answer, head, isOwn, isMarked) {
  const { item, response } = answer;
  const side = element("div", { className: isOwn ? "side own" : "side" }, element("h4", {}, answer.system, head));
  const note = (words) => side.append(element("p", { className: "quiet" }, words));
  if (answer.failure) note(`The system gave no response (${answer.failure}).`);
  else if (response) side.append(textBox(item, ...(isMarked && item.source ? markChanges(item.source, response) : [response])));
  else if (!answer.tool_calls) note("The response is empty.");
  if (item.source && response?.trim() === item.source.trim()) note("Nothing was changed.");
  if (answer.finish_reason === "length") note("The model was cut off at its token limit.");
  if (answer.tool_calls) side.append(...titled("Tool calls", item, asText(parsed(answer.tool_calls) ?? answer.tool_calls)));
  side.append(...showEvidence(answer));
  for (const [rubric, score] of answer.rubrics) side.append(showRubric(answer, rubric, score));
  for (const [metric, value] of answer.metrics) {
    side.append(element("div", { className: "rubric" }, element("b", {}, metric), ` ${isNumber(value) ? fixed(value, 4) : "none"}`));
  }
  return side;
}

function showEntry(answer, badgeOf, isMarked) {
  const { item } = answer;
  const about = element("span", { className: "about" }, [item.scenario, item.id].filter((name) => name !== "default").join(" · "));
  const preview = element("span", { className: "preview", lang: item.language }, (item.source || item.asked).slice(0, 200));
  const summary = element("summary", {}, badgeOf(answer), element("b", {}, answer.system), about, preview);
  const entry = element("details", { className: "entry" }, summary);
  const fill = () => {
    const answers = distinct([answer, ...item.answers.values()]);
    const passages = answers.some((one) => !one.contexts) && numbered(item.fields.get("contexts") ?? []);
    const context = [...item.fields].filter(([name]) => name !== "contexts" && name !== "turns").map(([name, value]) => `${name}: ${asText(value)}`).join("\n");
    entry.append(
      ...item.turns.flatMap(([role, text]) => titled(role, item, text)),
      ...(passages ? titled("The item's passages", item, passages) : []),
      element("div", { className: "sides", tabIndex: 0 }, ...answers.map((one) => showAnswer(one, badgeOf(one), one === answer, isMarked))),
      ...(item.reference?.length ? titled("References", item, item.reference.join("\n")) : []),
      ...(context ? titled("The item's other fields", item, context) : []),
    );
  };
  entry.addEventListener("toggle", fill, { once: true });
  return entry;
}

function startResponses(data) {
  Object.assign(passFail, data.about.pass_fail);
  const answers = readResponses(data);
  const controls = document.querySelector(".controls");
  const choice = (id, any, values, least = 2) => {
    const options = distinct(values);
    const select = element("select", { id, ariaLabel: id, hidden: options.length < least }, new Option(any), ...options.map((name) => new Option(name)));
    controls.append(select);
    return () => options[select.selectedIndex - 1];
  };
  const system = choice("system", "All systems", answers.map((one) => one.system).sort());
  const scenario = choice("scenario", "All scenarios", answers.map((one) => one.item.scenario).sort());
  const language = choice("language", "All languages", answers.map((one) => one.item.language).sort());
  const rubric = choice("rubric", "Overall score", answers.flatMap((one) => [...one.rubrics.keys()]));
  const state = choice("state", "Scored or not", ["With a score", "Without a score"]);
  const marking = element("input", { id: "marking", type: "checkbox", checked: true });
  controls.append(element("label", { hidden: !answers.some((one) => one.item.source) }, marking, " Mark changed words"));

  const { metric } = data.about;
  const valueOf = (one) => (metric ? one.metrics.get(metric) : rubric() ? one.rubrics.get(rubric()) : one.score);
  const badgeOf = (one) => badge(one, valueOf(one), metric, rubric());
  const folded = (text) => text.normalize("NFKC").toLowerCase();
  const searched = (one) => (one.searched ??= folded(
    [one.item.id, one.item.input, one.item.context, one.response, one.tool_calls, one.failure, one.contexts, one.messages, one.metadata,
      ...one.verdicts.flatMap((verdict) => [verdict.reason, verdict.failure])].join("\n"),
  ));
  let found = [];
  const showMore = () => {
    const from = byId("entries").childElementCount;
    byId("entries").append(...found.slice(from, from + PAGE).map((one) => showEntry(one, badgeOf, marking.checked)));
    byId("more").hidden = from + PAGE >= found.length;
  };
  const refresh = () => {
    const words = folded(byId("search").value).split(/\s+/).filter(Boolean);
    const fits = (wanted, value) => wanted === undefined || wanted === value;
    found = answers.filter((one) =>
      fits(system(), one.system) && fits(scenario(), one.item.scenario) && fits(language(), one.item.language) &&
      fits(state(), isNumber(valueOf(one)) ? "With a score" : "Without a score") &&
      (!rubric() || one.rubrics.has(rubric())) && words.every((word) => searched(one).includes(word)));
    const [scored, unscored] = [true, false].map((has) => found.filter((one) => isNumber(valueOf(one)) === has));
    found = [...scored.sort((a, b) => valueOf(a) - valueOf(b)), ...unscored];
    byId("found").textContent = `${found.length.toLocaleString("en")} of the ${answers.length.toLocaleString("en")} in this file` +
      `${unscored.length && scored.length ? `, with ${unscored.length.toLocaleString("en")} without a score at the end` : ""}. ` +
      "Open one for the reasons, and for every system's response side by side.";
    byId("entries").replaceChildren();
    showMore();
  };
  controls.addEventListener("input", refresh);
  byId("more").addEventListener("click", showMore);
  refresh();
}

if (byId("responses")) startResponses(JSON.parse(byId("response-data").textContent));
