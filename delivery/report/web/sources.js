// Where the responses come from: the report's own data, or the viewer's server. Each source has
// `page(query)`, which gives what ResponseList.page does, and `item(id)`, which gives an <article> or null,
// and `link()`, which gives the address to share.

function servedSource({ run, base }) {
  let token;
  async function get(path, query) {
    const address = `/runs/${encodeURIComponent(run)}/${path}?${new URLSearchParams({ ...query, ...(base && { base }) })}`;
    const reply = await fetch(address).catch(() => {
      throw new Error("The viewer does not answer. Start it again with `saiten view`, and open the address that it prints.");
    });
    if (!reply.ok) throw new Error(await reply.text());
    token = reply.headers.get("Saiten-Reading-Token");
    return reply;
  }
  return {
    link() {
      const tolerance = new URLSearchParams(location.search).get("tolerance");
      const query = new URLSearchParams({ ...(base && { base }), ...(tolerance && { tolerance }), token });
      return `${location.origin}/runs/${encodeURIComponent(run)}?${query}${location.hash}`;
    },
    page: async (query) => (await get("responses", query)).json(),
    async item(id) {
      const template = document.createElement("template");
      template.innerHTML = await (await get("item", { id })).text(); // the server has escaped every stored text
      return document.adoptNode(template.content.firstElementChild);
    },
  };
}

// The rest is warehouse/queries/list_page.sql again, for a page without DuckDB. A test compares the two.
function embeddedSource() {
  const { choices, page_size } = JSON.parse(document.getElementById("list-about").textContent);
  const NO_FIGURES = { score: null, change: null, people_gap: null, people: null, judges_gap: null, judges: null, is_new_failure: null };
  const templates = new Map();
  const responses = [...document.querySelectorAll("script.rows")].flatMap((script) => {
    const { preview, rows } = JSON.parse(script.textContent);
    return rows.map(({ about, figures }) => {
      templates.set(about.item_id, script.nextElementSibling.content);
      return { about: { ...about, preview }, figures: new Map(Object.entries(figures)) };
    });
  });

  const ONLY = {
    scored: (row) => row.score !== null,
    failed: (row) => row.is_failed || (row.score === null && row.failure !== null),
    worse: (row) => row.change < 0 || row.is_new_failure,
    better: (row) => row.change > 0,
    sometimes: (row) => row.n_passed !== null,
    labelled: (row) => row.people !== null,
  };
  const SORTS = {
    score: ["score", 1], "-score": ["score", -1], change: ["change", 1], "-change": ["change", -1],
    people: ["people_gap", -1], judges: ["judges_gap", -1], item: ["number", 1],
  };
  const refuse = (name, wanted, value) => {
    throw new Error(`\`${name}\` must be ${wanted}, not "${value}".`);
  };
  const oneOf = (name, value, options) =>
    Object.hasOwn(options, value) ? options[value] : refuse(name, `one of ${Object.keys(options).join(", ")}`, value);
  const numberOf = (name, value) => (Number.isFinite(Number(value)) ? Number(value) : refuse(name, "a number", value));

  const folded = (text) => text.replace(/[\uff01-\uffee]+/g, (run) => run.normalize("NFKC")).toLowerCase().replaceAll("ς", "σ");
  function searched({ item_id, system, trial, failure }) {
    const isOwn = (answer) => answer.dataset.system === system && Number(answer.dataset.trial) === trial;
    const isIts = (text) => !text.closest(".answer") || isOwn(text.closest(".answer"));
    const texts = [...templates.get(item_id).querySelectorAll(".writing.plain, .writing > .source")]
      .filter((text) => isIts(text) && !text.closest(".base, .changes, .candidates"));
    return folded([item_id, failure, ...texts.map((text) => text.textContent)].join("\n"));
  }

  function list({ q = "", rubric = "overall", split = "test", sort = "score", only, min, max, ...query }) {
    const tests = ["system", "scenario", "language"].filter((name) => query[name]).map((name) => (row) => row[name] === query[name]);
    if (query.slice) tests.push((row) => row.slices.includes(query.slice));
    if (only) tests.push(oneOf("only", only, ONLY));
    for (const [name, value, sign] of [["min", min, 1], ["max", max, -1]].filter(([, value]) => value)) {
      const bound = numberOf(name, value);
      tests.push((row) => row.score !== null && sign * (row.score - bound) >= 0);
    }
    const [key, sign] = oneOf("sort", sort, SORTS);
    const words = folded(q).split(/\s+/).filter(Boolean);
    return responses
      .filter((one) => split === "test" && one.figures.has(rubric))
      .filter((one) => words.every((word) => (one.searched ??= searched(one.about)).includes(word)))
      .map((one) => ({ ...one.about, ...NO_FIGURES, ...one.figures.get(rubric) }))
      .filter((row) => tests.every((test) => test(row)))
      .sort((a, b) => (a[key] === null) - (b[key] === null) || sign * (a[key] - b[key]) || a.number - b.number);
  }

  return {
    link: () => location.href,
    async page({ page: asked = "1", find_item, find_system, find_trial = "0", ...query }) {
      if (!/^0*[1-9]\d{0,8}$/.test(asked)) refuse("page", "a whole number from 1", asked);
      const rows = list(query);
      const at = rows.findIndex((row) => row.item_id === find_item && (!find_system || (row.system === find_system && row.trial === Number(find_trial))));
      const page = at >= 0 ? Math.floor(at / page_size) + 1 : Math.min(asked, Math.max(1, Math.ceil(rows.length / page_size)));
      return { total: rows.length, page, page_size, rows: rows.slice((page - 1) * page_size, page * page_size), choices };
    },
    async item(id) {
      if (!templates.has(id)) throw new Error(`This file does not hold the item "${id}". \`saiten view\` shows every response.`);
      return document.importNode(templates.get(id).firstElementChild, true);
    },
  };
}
