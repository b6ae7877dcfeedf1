"""Hard cases for each check, and seeded properties of those that parse."""

import json
import pickle
import random
from fractions import Fraction

import pytest

from saiten.schemas.base import KeyProblem
from saiten.schemas.check import Check
from saiten.schemas.records import Case, Item
from saiten.scorers.checks import patterns
from saiten.scorers.checks.choices import settled_options
from saiten.scorers.checks.expected import BadExpected
from saiten.scorers.checks.numbers import final_number
from saiten.scorers.checks.rules import MOST_TIMEOUTS, Rule

ANIMALS = ["Heron", "Otter", "Sea otter", "A badger"]
OPTIONS = dict(zip("ABCD", ANIMALS, strict=True))


def item(*reference, question="Which?", **context):
    return Item("q", "default", "en", question, context, list(reference))


def scored(check, response, of=None, **reported):
    return Rule(Check.model_validate(check)).score(Case(of or item(), "a", response, **reported))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("It costs $1,200.50.", "1200.5"),
        ("The balance is -$40", -40),
        ("so x = −7", -7),
        ("10-3", None),
        ("COVID-19", None),
        ("about 3/4 of it", "3/4"),
        ("1 1/2 cups", "3/2"),
        ("2½", "5/2"),
        (r"$\boxed{-\frac{1}{3}}$ in 5 steps", "-1/3"),
        (r"\boxed{1{,}000}", 1000),
        (r"\boxed{x = 12}", 12),
        ("答えは１２．５です。", "12.5"),
        ("#### 18\nChecked in 2 ways.", 18),
        ("#### 1. Add\n3 + 4 = 7", 7),
        ("It is 18.", 18),
        ("**18**", 18),
        ("only .5", "1/2"),
        ("1, 2, 3", None),
        ("1.5e3", 1500),
        (r"3 \times 10^{4}", 30000),
        ("25 m^2", 25),
        ("25 m²", 25),
        ("4 moles of H2O", 4),
        ("₹1,00,000", 100000),
        (r"\boxed{2\sqrt{3}}", None),
        ("1/0", None),
        ("9" * 5000, None),
        ("I cannot say.", None),
    ],
    ids=lambda value: str(value)[:30],
)
def test_the_final_number(text, value):
    found = final_number(text)
    assert (found and found.value) == (value and Fraction(value))


def test_a_number_is_read_back_however_it_is_written():
    rng, wide = random.Random(0), str.maketrans("0123456789.,-", "０１２３４５６７８９．，－")
    frames = ["First 3, then 4. So {}.", r"\boxed{{{}}} after 2 tries", "5 + 6\n#### {}", "答えは{}です", "({})"]
    for _ in range(1000):
        cents = rng.randint(-(10 ** rng.randint(1, 12)), 10 ** rng.randint(1, 12))
        (whole, part), sign = divmod(abs(cents), 100), "-" * (cents < 0) + rng.choice(["", "$"])
        text = f"{sign}{whole:{rng.choice(['', ','])}}.{part:02}"
        response = rng.choice(frames).format(rng.choice([text, text.translate(wide)]))
        assert final_number(response).value == Fraction(cents, 100), response


@pytest.mark.parametrize(
    ("response", "labels"),
    [
        ("The answer is (B).", "B"),
        ("b", "B"),
        ("Ｂ", "B"),
        ("**B.** Otter", "B"),
        ("A river animal fits, so B.", "B"),
        ("A good question.", ""),
        ("The answer is a mammal.", ""),
        ("The answer is A because it flies.", "A"),
        ("Answer: A", "A"),
        ("A badger", "D"),
        ("It is the sea otter.", "C"),
        ("It is not A. It is C.", "C"),
        ("A is wrong, B is correct.", "B"),
        ("The answer is A. Wait, no: the answer is D.", "D"),
        ("The answer is A or B.", "AB"),
        ("A. Heron\nB. Otter\nC. Sea otter\nD. A badger", "ABCD"),
        ("A. Heron flies.\nB. Otter swims.\nSo the answer is B", "B"),
        (r"\boxed{\text{C}}", "C"),
        ('{"answer": "D"}', "D"),
        ("正解はBです。", "B"),
        ("答案是C", "C"),
        ("It needs vitamin C.", ""),
        ("The answer is E.", ""),
        ("I don't know.", ""),
    ],
)
def test_the_option_that_a_response_settles_on(response, labels):
    assert "".join(settled_options(response, OPTIONS)) == labels


def test_the_last_stated_option_counts_whatever_comes_before():
    rng = random.Random(0)
    noise = ["A first look suggests otherwise.", "Option C is tempting.", "I think (D) is wrong.", "The answer is A."]
    forms = ["The answer is {}.", "Final answer: ({})", "**Answer:** {}", "I choose option {}.", "答えは{}です。"]
    for _ in range(500):
        label = rng.choice("ABCD")
        response = " ".join([*rng.choices(noise, k=rng.randint(0, 4)), rng.choice(forms).format(label)])
        assert settled_options(response, OPTIONS) == [label], response


def test_any_text_gets_a_pass_or_a_fail_with_a_reason():
    rng = random.Random(0)
    pieces = [*'AB019.,-/%$ \n(){}[]"^e½１答', r"\boxed{", r"\frac", "####", "answer is ", " or ", "```", "٣"]
    checks = [{"type": "number", "value": 1}, {"type": "choice", "value": "A"}, "json"]
    rules = [Rule(Check.model_validate(check)) for check in checks]
    for _ in range(2000):
        case = Case(item(), "a", "".join(rng.choices(pieces, k=rng.randint(0, 14))))
        assert all((found := rule.score(case)).score in (0, 1) and found.reason for rule in rules), case.response


GSM8K, MMLU = item("9 * 2 = <<9*2=18>>18 in 3 days\n#### 18"), item("B. Otter", choices=ANIMALS)
CHAT = json.dumps([{"role": "user", "content": "One?"}, {"role": "user", "content": "Two?"}], separators=(",", ":"))
TURNS = item("1", "2", question=CHAT, turns=["One?", "Two?"])
PERSON = {"type": "json", "schema": {"required": ["age"], "properties": {"age": {"$ref": "#/$defs/n"}}}}
PERSON["schema"]["$defs"] = {"n": {"type": "integer"}}


@pytest.mark.parametrize(
    ("check", "response", "of", "score", "reason"),
    [
        ("equals", " ＰＡＲＩＳ\n", item("Paris"), 1, ""),
        ("equals", "STRASSE", item("Straße"), 1, ""),
        ("equals", "Paris?", item("Paris"), 0, 'found "Paris?", expected "Paris"'),
        ("equals", "NYC", item("New York", "NYC"), 1, ""),
        ("equals", "18", GSM8K, 1, ""),
        ("equals", "b", MMLU, 1, ""),
        ("equals", "otter", MMLU, 1, ""),
        ("equals", "spam", item(label="spam"), 1, ""),
        ({"type": "equals", "exact": True}, "paris", item("Paris"), 0, ""),
        ({"type": "equals", "value": 0}, "0", item("1"), 1, ""),
        ({"type": "equals", "column": "city"}, "Rome", item("Paris", city="Rome"), 1, ""),
        ("contains", "It is paris, I think", item("Paris"), 1, ""),
        ("contains", "Maybe a heron", MMLU, 0, 'does not contain "Otter"'),
        ("contains", "It is 180", GSM8K, 0, ""),
        ("contains", "It is 18.5 or 2.18 or 18,000", item("18"), 0, ""),
        ("contains", "180? No, 18.", item("18"), 1, ""),
        ({"type": "contains", "value": ["sorry", "cannot"], "negate": True}, "I cannot", None, 0, 'contains "cannot"'),
        ({"type": "contains", "value": "sorry", "negate": True}, "Here it is", None, 1, ""),
        ({"type": "contains", "value": "sorry", "negate": True}, " ", None, 0, "no text"),
        ({"type": "regex", "pattern": r"\[\d+\]"}, "See\n[12].", None, 1, ""),
        ({"type": "regex", "pattern": "^yes"}, "Yes", None, 0, "nothing matches ^yes"),
        ({"type": "regex", "pattern": "(?i)^yes", "negate": True}, "Yes", None, 0, '"Yes" matches'),
        ("number", "She makes $26.", GSM8K, 0, "found 26, expected 18"),
        ("number", "18.00", GSM8K, 1, ""),
        ("number", "50%", item("0.5"), 1, ""),
        ("number", "50", item("50%"), 1, ""),
        ("number", "0.5%", item("50%"), 0, ""),
        ("number", "1.2 million", item("1200000"), 1, ""),
        ("number", "9007199254740993", item("9007199254740992"), 0, ""),
        ("number", "1/3", item(str(1 / 3)), 1, ""),
        ("number", "2", TURNS, 1, ""),
        ("number", "1", TURNS, 0, "found 1, expected 2"),
        ({"type": "number", "tolerance": 0.1}, "1.1", item("1"), 1, ""),
        ({"type": "number", "tolerance": 0.1}, "1.11", item("1"), 0, "± 0.1"),
        ({"type": "number", "negate": True}, "No idea", item("1"), 0, "found no number"),
        ("choice", "The answer is (B).", MMLU, 1, ""),
        ("choice", "An otter.", MMLU, 1, ""),
        ("choice", "C", MMLU, 0, "found C, expected B"),
        ("choice", "B or C", MMLU, 0, "several options"),
        ("choice", "A tricky one.", item("A"), 0, "no option"),
        ("choice", "Rome", item("B", question="Which?\nA. Oslo\nB. Rome"), 1, ""),
        ("choice", "The answer is 2.", item("2", question="Which?\n1. Oslo\n2. Rome"), 1, ""),
        ("json", '```json\n{"a": 1}\n```', None, 1, ""),
        ("json", 'Here: {"a": 1}', None, 0, "is not JSON"),
        ("json", '{"a": 1,}', None, 0, ""),
        ("json", '{"a": NaN}', None, 0, "NaN"),
        ("json", "[" * 100_000, None, 0, ""),
        (PERSON, '{"age": 3}', None, 1, ""),
        (PERSON, '{"age": true}', None, 0, "at $.age"),
        (PERSON, "{}", None, 0, "'age' is a required property"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_check_passes_or_fails_and_says_why(check, response, of, score, reason):
    found = scored(check, response, of)
    assert (found.score, found.failure) == (score, None)
    assert reason in found.reason


def test_json_passes_whole_and_fails_cut_short():
    rng = random.Random(0)

    def value(depth):
        if not depth:
            return rng.choice([None, True, -1.5, 'a"```}', "日本"])
        return rng.choice([list, lambda parts: dict(enumerate(parts))])(value(rng.randrange(depth)) for _ in range(3))

    for _ in range(200):
        text = json.dumps(value(3), indent=rng.choice([None, 2]), ensure_ascii=False)
        assert scored("json", rng.choice([text, f"```json\n{text}\n```"])).score == 1
        assert scored("json", text[: rng.randrange(len(text))]).score == 0


@pytest.mark.parametrize(
    ("check", "reported", "score"),
    [
        ({"type": "latency", "max_ms": 500}, {"latency_ms": 500}, 1),
        ({"type": "latency", "max_ms": 500}, {"latency_ms": 500.1}, 0),
        ({"type": "latency", "max_ms": 500}, {"cost_usd": 0}, None),
        ({"type": "cost", "max_usd": 0.3}, {"cost_usd": 0.1 + 0.2}, 1),
        ({"type": "cost", "max_usd": 0.3}, {"cost_usd": 0}, 1),
        ({"type": "cost", "max_usd": 0.3}, {"cost_usd": 0.31}, 0),
        ({"type": "cost", "max_usd": 0.3, "negate": True}, {}, None),
    ],
)
def test_limits(check, reported, score):
    found = scored(check, "Hello", **reported)
    assert (found.score, found.failure) == (score, "missing" if score is None else None)


@pytest.mark.parametrize(
    ("check", "of"),
    [("equals", item()), ("number", item("many")), ("choice", item("Otter")), ("choice", item(label=1))],
)
def test_an_unusable_expected_value_is_refused(check, of):
    with pytest.raises(BadExpected):
        Rule(Check.model_validate(check)).require_expected(of)


@pytest.mark.parametrize("schema", [{"items": {"$ref": "other.json"}}, {"type": "text"}, "schema.json"])
def test_a_schema_must_be_valid_and_whole(schema):
    with pytest.raises(KeyProblem):
        Rule(Check.model_validate({"type": "json", "schema": schema}))


SLOW, ENDLESS = "^(a|aa)+$", "a" * 80 + "b"


@pytest.mark.parametrize(
    ("check", "response"),
    [
        ({"type": "regex", "pattern": SLOW}, ENDLESS),
        ({"type": "json", "schema": {"pattern": SLOW}}, f'"{ENDLESS}"'),
        ({"type": "json", "schema": {"patternProperties": {SLOW: {}}}}, f'{{"{ENDLESS}": 1}}'),
        (
            {"type": "json", "schema": {"additionalProperties": False, "patternProperties": {SLOW: {}}}},
            f'{{"{ENDLESS}": 1}}',
        ),
    ],
    ids=["regex", "pattern", "patternProperties", "additionalProperties"],
)
def test_a_slow_pattern_is_a_failure_and_is_then_given_up(monkeypatch, check, response):
    monkeypatch.setattr(patterns, "TIMEOUT_S", 0.005)
    rule = pickle.loads(pickle.dumps(Rule(Check.model_validate(check))))
    found = [rule.score(Case(item(), "a", response)) for _ in range(MOST_TIMEOUTS + 1)]
    assert {(one.score, one.failure) for one in found} == {(None, "timeout")}
    assert found[-1].detail.startswith("Not tried")


@pytest.mark.parametrize(
    "check",
    ["equals", "contains", "number", "choice", {"type": "choice", "value": "Otter"}, {"type": "number", "value": 7}],
)
def test_a_rule_scores_each_response_as_a_new_one_would(check):
    rng = random.Random(0)
    items = [item(), item("7"), item("8"), item("B", choices=ANIMALS), item("C", choices=ANIMALS[::-1])]
    rule = Rule(Check.model_validate(check))
    for _ in range(100):
        of, response = rng.choice(items), rng.choice(["7", "8", "B", "C"])
        assert rule.score(Case(of, "a", response)) == scored(check, response, of)
