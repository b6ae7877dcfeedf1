import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from saiten.stats.tokens import tokenise, tokenise_alike


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("She doesn’t know, but I'm sure it's Tom's.", "She does n't know , but I 'm sure it 's Tom 's ."),
        ("I can't, I cannot and I won't!", "I ca n't , I can not and I wo n't !"),
        ("Mr. Li paid $1,000.50 (5%) at 9:30.", "Mr. Li paid $ 1,000.50 ( 5 % ) at 9:30 ."),
        ("He said “stop.” Then,at five o'clock…", 'He said " stop . " Then , at five o\'clock ...'),
        ("The U.S. is far. So is the U.K.", "The U.S. is far . So is the U.K ."),
        ("The girls' well-known café\nis his/hers", "The girls ' well-known café is his/hers"),
        ("", ""),
    ],
)
def test_text_is_split_as_the_corpora_are(text, tokens):
    assert tokenise(text) == tokenise(tokens) == tokens.split()


@settings(derandomize=True, deadline=None)
@given(st.text("an't sMr.,1:(\n-語"))
def test_only_white_space_is_lost(text):
    assert "".join(tokenise(text)) == "".join(text.replace("''", '"').split())


@pytest.mark.parametrize(
    "texts",
    [
        ["He said `` I do n't . ''", 'He said "I don\'t."'],
        ["I don't like it .", "I don't like it."],  # a learner's stray space
        ["Well , it is n't .", "Well, it isn't ."],
    ],
)
def test_tokenised_and_plain_text_compare_as_equal(texts):
    first, second = tokenise_alike(texts)
    assert first == second


def test_text_that_is_all_tokenised_is_left_as_it_is():
    texts = ["a `` 'LAN-party ' '' .", "no full stop"]
    assert tokenise_alike(texts) == [text.split() for text in texts]
