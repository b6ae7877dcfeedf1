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
    "utf-8": ["на", "ϵ", "θα", "é", "/ðə/"],
    "utf-32": ["café"],
}


@pytest.mark.parametrize(("encoding", "text"), [(name, text) for name, texts in SAMPLES.items() for text in texts])
def test_a_few_words_settle_the_encoding(tmp_path, encoding, text):
    assert read_values(tmp_path / "a.csv", f"input\n{text}\n".encode(encoding)) == [{"input": text}]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp932", "ﾀﾅ"),
        ("gb18030", "学习"),
        ("euc_jp", "これは日本語の文章です。"),
        ("big5", "這是一個關於光合作用的問題"),
        ("cp949", "이것은 광합성에 관한 질문입니다. 식물은 빛을 이용하여 양분을 만들고 산소를 내보냅니다."),
        ("cp1251", "Это вопрос о фотосинтезе"),
    ],
)
def test_a_doubtful_encoding_is_not_guessed_and_the_setting_settles_it(tmp_path, encoding, text):
    content = f"input\n{text}\n".encode(encoding)
    with pytest.raises(InputError, match=f"(?s){encoding}.*set `encoding`"):
        read(tmp_path / "a.csv", content)
    assert read_values(tmp_path / "a.csv", encoding=encoding) == [{"input": text}]


def test_the_telling_bytes_may_come_late(tmp_path):
    content = ("input\n" + f"{'x' * 999}\n" * 300 + "私は学生です。\n").encode("cp932")
    assert read_values(tmp_path / "a.csv", content)[-1] == {"input": "私は学生です。"}


def test_damaged_utf8_is_an_error_with_its_line_and_not_another_encoding(tmp_path):
    with pytest.raises(InputError, match=r"a.csv:4: this line is not valid utf-8"):
        read(tmp_path / "a.csv", "input\ncafé\nnaïve\n".encode() + "é\n".encode("cp1252"))


@pytest.mark.parametrize("encoding", ["utf-99", "hex"])
def test_an_unknown_encoding_is_explained(tmp_path, encoding):
    with pytest.raises(InputError, match="not an encoding"):
        read(tmp_path / "a.csv", "input\na\n", encoding=encoding)
