"""Projects that give a report something to show, and a report's parts without a browser."""

import html
import json
import re

from support.projects import SUITE, prompt_of, served, verdict

HOSTILE = (
    '</script><script>window.owned=1</script><img src=x onerror="window.owned=1"><!--<script>'
    '<a href="x">link</a> `<b>` {{ 7*7 }} &amp;'
)
HOSTILE_NAME = '<a href="x">c</a>'
QUESTIONS = {"en": "How do I get a refund", "zh": "请问如何申请退款", "ja": "返金の手続きを教えてください"}
ANSWERS = {
    "en": "Open your orders, choose the parcel and press Return.",
    "zh": "打开订单页面，选择商品，然后点击“退货”。款项将在三个工作日内直接退回。",
    "ja": "注文履歴を開き、商品を選んで「返品」を押します。代金は三営業日以内に直接戻ります。",
}
N_ITEMS = 18


def _judge(body):
    """`sharp` gives the worth that a response states, and `kind` a point more. Neither can read "mumble"."""
    found = re.search(r"worth (\d+)", prompt_of(body))
    if not found or "detailed_scores" not in str(body.get("response_format")):  # the position audit asks otherwise
        return "Hard to say."
    worth = min(10, int(found[1]) + (body["model"] == "kind"))
    reason = HOSTILE if "owned" in prompt_of(body) else f"Reason number {worth}."
    return verdict(body, {"accuracy": worth, "clarity": max(1, worth - 1)}, reason)


def write_answers(folder, drop=0):
    """`good` is best. `poor` has the worst response, to q4, and an unscored one, to q5."""
    rows = []
    for n in range(N_ITEMS):
        answer = ANSWERS[list(ANSWERS)[n % 3]]
        for system, worth in {"good": 8 + n % 3 - drop, "poor": 5 + n % 2, HOSTILE_NAME: 6 + n % 4 // 2}.items():
            worth = 2 if (system, n) == ("poor", 4) else worth
            response = f"{HOSTILE if (system, n) == (HOSTILE_NAME, 0) else answer} ({system[0]}{n}) worth {worth}"
            response = "mumble" if (system, n) == ("poor", 5) else response
            rows.append({"item_id": f"q{n}", "system": system, "response": response, "worth": worth})
    folder.write("answers.jsonl", rows)
    return rows


def support_desk(folder, provider, **judging):
    """Three systems in three languages, with two priced judges and two raters."""
    provider.reply = _judge
    items = [
        {"item_id": f"q{n}", "scenario": ["refund", "advice"][n % 2], "language": language, "input": f"{question} {n}?"}
        for n in range(N_ITEMS)
        for language, question in [list(QUESTIONS.items())[n % 3]]
    ]
    labels = [
        items[at // 3] | row | {"rater": rater, "accuracy": row["worth"], "clarity": row["worth"] - (at + rater) % 2}
        for at, row in enumerate(write_answers(folder))
        for rater in (1, 2)
    ]
    columns = ("scenario", "language", "input", "response", "rater", "accuracy", "clarity")
    folder.write("labels.csv", [{name: row[name] for name in columns} for row in labels])
    folder.write("items.jsonl", items)
    models = served(provider, "sharp", price={"input": 5, "output": 20})
    return folder.configure(
        max_failure_rate=0.1,
        suite=folder.write("suite.yaml", SUITE | {"scenarios": {"refund": {"name": "Money back"}, "advice": {}}}),
        models=models | served(provider, "kind", price={"input": 1, "output": 2}),
        systems=[{"file": "answers.jsonl"}],
        judging={"judges": ["sharp", "kind"], "labels": "labels.csv", "select": "mae"} | judging,
    )


def recorded(folder, rows, scale=None, **settings):
    """A project from rows of item_id, system, input, response and score."""
    suite = {"name": "plain", "rubrics": {"quality": {"description": "Good."}}} | ({"scale": scale} if scale else {})
    folder.write(
        "items.jsonl",
        list({row["item_id"]: _pick(row, "item_id", "input", "language", "reference") for row in rows}.values()),
    )
    folder.write("answers.jsonl", [_pick(row, "item_id", "system", "response") for row in rows])
    folder.write("scores.jsonl", [_pick(row, "item_id", "system", "score") | {"rubric": "quality"} for row in rows])
    base = {"systems": [{"file": "answers.jsonl"}], "judging": {"judges": [{"file": "scores.jsonl", "name": "old"}]}}
    return folder.configure(suite=folder.write("suite.yaml", suite), **base | settings)


def _pick(row, *names):
    return {name: row[name] for name in names if name in row}


class Report:
    """A report's file. With no path, the one that the folder's newest run left."""

    def __init__(self, folder, path=None):
        self.path = path or max((folder.results / "reports").iterdir(), key=lambda one: one.stat().st_mtime_ns)
        self.source = self.path.read_text(encoding="utf-8")
        body = self.source[self.source.index("<body>") : self.source.index("</footer>")]
        bare = re.sub(r"</?code>", "`", re.sub(r"<(script|template).*?</\1>", "", body, flags=re.DOTALL))
        self.text = " ".join(html.unescape(re.sub(r"<[^>]*>", " ", bare)).split())

    @classmethod
    def written(cls, folder, *arguments):
        path = folder.path / "report.html"
        result = folder.saiten("report", "--out", path, *arguments)
        assert result.code == 0, result.err
        return cls(folder, path)

    def chart(self, name):
        """A chart's HTML, or None if it is not drawn."""
        found = re.search(rf'data-chart="{name}".*?</figure>', self.source, re.DOTALL)
        return found and found[0]

    def hints(self, name):
        """What a chart's marks say when they are pointed at."""
        return [html.unescape(hint) for hint in re.findall(r"<title>(.*?)</title>", self.chart(name), re.DOTALL)]

    def line_lengths(self):
        """How many nights each stretch of a line joins."""
        paths = re.findall(r'class="chart-line-of" d="(.*?)"', self.chart("nights"))
        return [1 + stretch.count("L") for path in paths for stretch in path.split("M")[1:]]

    def held(self):
        """The item and system of each response in the file."""
        items = re.findall(r'<script class="rows"[^>]*>(.*?)</script>', self.source)
        return [(row["about"]["item_id"], row["about"]["system"]) for item in items for row in json.loads(item)["rows"]]

    @property
    def query(self):
        return html.unescape(re.search(r'<pre id="query">(.*?)</pre>', self.source, re.DOTALL)[1])


def go(page, address):
    """Open an address within a run's page, and wait until it is shown."""
    page.wait_for_selector("body[data-ready]")
    page.evaluate("address => { location.hash = address }", address)
    return settled(page)


def settled(page):
    page.wait_for_selector("body[data-ready]:not([aria-busy])")
    return page


def listed(page):
    """The score, the system and the item of each response in the list."""
    parts = "all => all.map(row => ['.row-score', 'b', '.about'].map(part => row.querySelector(part).textContent))"
    return [tuple(row) for row in settled(page).locator("#rows .row").evaluate_all(parts)]


def open_first(page, filters=""):
    """The item of the list's first response."""
    go(page, f"responses?{filters}").click("#rows .row")
    return settled(page).locator("#response-body .item")
