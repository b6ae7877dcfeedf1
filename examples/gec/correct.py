"""A small rule-based corrector. It reads items as JSON lines, and writes a response for each."""

import json
import re
import sys

WORDS = {
    "becuase": "because",
    "buyed": "bought",
    "childs": "children",
    "dont": "don't",
    "english": "English",
    "enviroment": "environment",
    "freind": "friend",
    "goverment": "government",
    "i": "I",
    "recieve": "receive",
    "teached": "taught",
}

RULES = [
    # Articles
    (r"\b([Aa]) (?=[aeio]|un[^i]|hour|honest)", r"\1n "),
    (r"\b([Aa])n (?=uni|use|euro)", r"\1 "),
    # Prepositions
    (r"\b(discuss(?:e[sd])?) about\b", r"\1"),
    (r"\b(depends?) of\b", r"\1 on"),
    (r"\b([Dd]espite) of\b", r"\1"),
    (r"\bin (?=(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day)", "on "),
    # Agreement
    (r"\b([Hh]e|[Ss]he|[Ee]veryone) have\b", r"\1 has"),
    (r"\b([Hh]e|[Ss]he|[Ii]t) don't\b", r"\1 doesn't"),
    (r"\b([Hh]e|[Ss]he) (like|want|need|live|work)\b", r"\1 \2s"),
    (r"\b([Ww]e|[Yy]ou|[Tt]hey) was\b", r"\1 were"),
    # Verb forms and nouns
    (r"\b(can|must|should) to\b", r"\1"),
    (r"\b(information|equipment|advice|furniture|homework)s\b", r"\1"),
    # Punctuation
    (r"^(However|Moreover|Therefore) ", r"\1, "),
]


def correct(sentence: str) -> str:
    sentence = re.sub(r"[\w']+", lambda word: WORDS.get(word[0], word[0]), sentence)
    for pattern, replacement in RULES:
        sentence = re.sub(pattern, replacement, sentence)
    return sentence[:1].upper() + sentence[1:]


if __name__ == "__main__":
    for line in sys.stdin:
        item = json.loads(line)
        print(json.dumps({"item_id": item["item_id"], "response": correct(item["input"])}), flush=True)
