import pytest

from saiten.errors import InputError
from support.tables import read, read_values

SAMPLES = {
    "cp932": [
        "私は学生です。",
        "正しい",
        "採点",
        "田中",
        "文法と流暢性",
        "①髙橋さん",
        "API連携",
        "テスト",
        "ｶﾀｶﾅで書く",
    ],
    "gb18030": ["纠错", "这是一个问题。", "张三", "请解释光合作用", "答案正确", "用Python计算", "這是一個問題"],
    "cp1252": ["café", "Müller aß Äpfel", "“quoted” – it’s", "élève", "it’s", "I’m", "ação", "größer", "5 €"],
    "utf-16-le": ["私は学生です。"],
    "utf-16-be": ["café"],
    "utf-8": ["на", "ϵ", "θα", "é", "/ðə/", "/bæθ/", "\x1b[1mbold\x1b[0m"],
    "utf-32": ["café"],
    "euc_jp": ["これは日本語の文章です。"],
    "big5": ["這是一個關於光合作用的問題"],
    "cp949": ["이것은 광합성에 관한 질문입니다. 식물은 빛을 이용하여 양분을 만들고 산소를 내보냅니다."],
}


@pytest.mark.parametrize(("encoding", "text"), [(name, text) for name, texts in SAMPLES.items() for text in texts])
def test_a_few_words_settle_the_encoding(tmp_path, encoding, text):
    assert read_values(tmp_path / "a.csv", f"input\n{text}\n".encode(encoding)) == [{"input": text}]


@pytest.mark.parametrize(
    ("written", "declared", "text"),
    [
        ("cp932", "shift_jis", "ﾀﾅ①"),
        ("gb18030", "gbk", "学习"),
        ("cp1251", "cp1251", "Это вопрос о фотосинтезе"),
        ("utf-16-be", "utf-16", "café"),
        ("utf-8-sig", "cp932", "採点"),  # a byte-order mark wins
        ("utf-16", "cp932", "採点"),
    ],
)
def test_the_setting_decides_unless_the_file_has_a_byte_order_mark(tmp_path, written, declared, text):
    content = f"input\n{text}\n".encode(written)
    assert read_values(tmp_path / "a.csv", content, encoding=declared) == [{"input": text}]


@pytest.mark.parametrize("encoding", ["cp932", "utf-8"])
def test_the_first_character_that_is_not_ascii_may_come_late(tmp_path, encoding):
    content = ("input\n" + f"{'x' * 999}\n" * 300 + "私は学生です。\n").encode(encoding)
    assert read_values(tmp_path / "a.csv", content)[-1] == {"input": "私は学生です。"}


@pytest.mark.parametrize("padding", ["", "x", "xx"])
@pytest.mark.parametrize("encoding", ["cp932", "gb18030", "utf-8"])
def test_a_large_file_opens_wherever_the_sample_ends(tmp_path, encoding, padding):
    text = ("这是一个问题。" if encoding == "gb18030" else "私は学生です。") * 100
    content = (f"input\n{padding}" + f"{text}\n" * 200).encode(encoding)
    assert read_values(tmp_path / "a.csv", content)[-1] == {"input": text}


def test_a_line_that_cannot_be_decoded_is_an_error_with_its_number(tmp_path):
    with pytest.raises(InputError, match=r"a.csv:4: this line is not valid utf-8"):
        read(tmp_path / "a.csv", "input\ncafé\nnaïve\n".encode() + "é\n".encode("cp1252"), encoding="utf-8")


def test_a_file_that_is_not_text_is_an_error(tmp_path):
    with pytest.raises(InputError, match=r"(?s)a.csv:\d+: this line is not valid utf-8.*set `encoding`"):
        read(tmp_path / "a.csv", bytes(range(256)))


@pytest.mark.parametrize("encoding", ["utf-99", "hex"])
def test_an_unknown_encoding_is_explained(tmp_path, encoding):
    with pytest.raises(InputError, match="not an encoding"):
        read(tmp_path / "a.csv", "input\na\n", encoding=encoding)
