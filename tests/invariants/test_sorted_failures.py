"""Rules 1 and 4 for `explain`: every low-scoring response counts once, and no hidden column reaches the model."""

from support.generated import make_quiz, make_trials, seeds, write_quiz
from support.projects import served


@seeds(3)
def test_each_response_that_does_not_pass_has_one_kind(folder, provider, seed):
    quiz = make_quiz(seed, size=(8, 14))
    quiz.items = [item | {"human_score": "planted verdict"} for item in quiz.items]
    rows = [row | {"error": "It crashed."} if quiz.rng.random() < 0.1 else row for row in make_trials(quiz)]
    provider.reply = lambda body: "No idea." if quiz.rng.random() < 0.5 and "Kinds of" in str(body) else None
    write_quiz(folder, quiz, models=served(provider, "sorter"), explain={"model": "sorter"})
    folder.write("responses.jsonl", rows)
    folder.run()

    low = folder.sql("select item_id, system, trial, is_failed from response_scores where not is_passed order by all")
    kinds = "select item_id, system, trial, kind like '(failed%' as is_failed from failure_kinds order by all"
    assert low
    assert folder.sql(kinds) == low
    assert folder.value("select count(quote) from failure_kinds") == 0  # the mock makes its quotes up
    assert "planted verdict" not in str(provider.requests)
