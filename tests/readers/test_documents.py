from datetime import date

import pytest

from saiten.readers.documents import read_chunks
from saiten.readers.project import load_project

PAGE = """---
title: A page whose front matter is no passage
---
# Refunds

## Cards

Cards are refunded within five days.

```sh
# not a heading
```

Cash
----
Cash is refunded at the counter, at once.
"""


def read(folder, text, encoding="utf-8"):
    (folder.path / "page.md").write_bytes(text.encode(encoding))
    folder.configure(items={"generate": {"model": "openai/writer", "count": 1, "documents": "page.md"}})
    return read_chunks(load_project(folder.config), date.today(), lambda place, message: None)


@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16")])
def test_a_page_is_cut_at_its_headings(folder, newline, encoding):
    cards, cash = read(folder, PAGE.replace("\n", newline), encoding)
    assert (cards.headings, cash.headings) == ("Refunds > Cards", "Refunds > Cash")
    assert cards.text.endswith("# not a heading\n```")
    assert cash.text == "Cash\n----\nCash is refunded at the counter, at once."


@pytest.mark.parametrize("sentence", ["Rule {} is a rule. ", "規則{}は規則です。", "Rule {} is a rule.\n\n"])
def test_a_long_section_is_cut_between_sentences_and_nothing_is_lost(folder, sentence):
    text = "".join(map(sentence.format, range(1000)))
    pieces = [chunk.text for chunk in read(folder, text)]
    assert all(len(piece) <= 2002 and piece[-1] in ".。" for piece in pieces)
    assert "".join("".join(pieces).split()) == "".join(text.split())
