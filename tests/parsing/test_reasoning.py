import pytest

from saiten.parsing.reasoning import split_reasoning


@pytest.mark.parametrize(
    ("content", "answer", "trace"),
    [
        ("<think>Hm.</think>\n\nParis.", "Paris.", "Hm."),
        ("\ufeff <Thinking>a</Thinking><think>b</think>Paris.", "Paris.", "a\n\nb"),
        ("<think>\n\n</think>\n\nParis.", "Paris.", None),
        ("<think>It could be", None, "It could be"),
        ("<think>Hm.</think>", None, "Hm."),
        ('A 5" nail\n</think>\n\nParis.', "Paris.", 'A 5" nail'),
        ("hm</think>Paris.", "Paris.", "hm"),
        ("考えます。</think>パリです。", "パリです。", "考えます。"),
        ("</think>Paris.", "Paris.", None),
        ('{"score": 9} No, less.</think>{"score": 3}', '{"score": 3}', '{"score": 9} No, less.'),
        ("<think>Hm.</think>Remove the </think> tag.", "Remove the </think> tag.", "Hm."),
        ("<think>It has a </think> tag.\n</think>\nNo.", "No.", "It has a\n\ntag."),
    ],
)
def test_a_trace_is_kept_apart_from_the_answer(content, answer, trace):
    assert split_reasoning(content) == (answer, trace)


@pytest.mark.parametrize(
    "content",
    [
        None,
        "",
        "  1 < 2\n",
        "Models end a trace with `</think>`.",
        "Models end a trace with </think> and then answer.",
        "Models end a trace with </think>",
        "请删除</think>标签。",
        "They write <think>\nthis\n</think>\nfirst.",
        "Like so:\n```\n</think>\n```",
        '{"reason": "It says \\"done.</think>\\" twice"}',
        '{"reason": "It ends:\n</think>\nwhich is wrong"}',
        'Verdict: {"reason": "Done.</think>Paris"}',
    ],
)
def test_text_with_no_trace_is_unchanged(content):
    assert split_reasoning(content) == (content, None)


@pytest.mark.parametrize(
    "content",
    [
        "<|start|>assistant<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>Yes."
        "<|return|>",
        "analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>Yes.",
        "Hm.<|end|><|start|>assistant<|channel|>final<|message|>Yes.<|return|>",
        "analysisHm.assistantfinalYes.",
        "[THINK]Hm.[/THINK]\nYes.",
        "Hm.[/THINK]Yes.",
        "<seed:think>Hm.</seed:think>Yes.",
        "◁think▷Hm.◁/think▷Yes.",
        "<|begin_of_thought|>Hm.<|end_of_thought|>\n<|begin_of_solution|>Yes.<|end_of_solution|>",
        "<|START_THINKING|>Hm.<|END_THINKING|><|START_RESPONSE|>Yes.<|END_RESPONSE|>",
        "<reasoning>Hm.</reasoning>Yes.",
    ],
)
def test_other_models_marks(content):
    assert split_reasoning(content) == ("Yes.", "Hm.")


@pytest.mark.parametrize(
    "content", ["<|channel|>analysis<|message|>We need to", "analysisWe need to", "[THINK]We need to"]
)
def test_a_trace_that_was_cut_off_leaves_no_answer(content):
    assert split_reasoning(content) == (None, "We need to")


@pytest.mark.parametrize(
    "content",
    [
        "analysis shows that the assistantfinal mark is a bug.",
        "analysisResult = run()",
        "Mistral closes with [/THINK] and then answers.",
        '{"reason": "It leaks <|start|>assistant<|channel|>final<|message|> here"}',
        "<thought>A penny for it.</thought>",
    ],
)
def test_other_marks_that_are_only_mentioned(content):
    assert split_reasoning(content) == (content, None)
