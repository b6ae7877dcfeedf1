"""`explain`."""

from ..app import DEFAULT_CONFIG, Config, RunName, app


@app.command
def explain(*, config: Config = DEFAULT_CONFIG, run: RunName = None, model: str | None = None) -> int:
    """Sort a run's low-scoring responses into the kinds of failure in failure-kinds.yaml, which it drafts if need be.

    Parameters
    ----------
    model
        The model that proposes the kinds and sorts. By default that of `explain`, or else the run's judge.
    """
    from ...delivery.sections.failure_kinds import count_kinds, show_examples
    from ...delivery.text import to_text
    from ...flows.explain import explain_project
    from ...sharing import is_output_shared
    from ...wording import dollars

    explained, cost_usd, failure = explain_project(config, run, model)
    examples = [] if is_output_shared() else show_examples(explained)
    print(to_text(f"Run {explained.manifest.title}", count_kinds(explained), *examples, f"Cost: {dollars(cost_usd)}."))
    if explained.report:
        print(f"\nReport: {explained.report}")
    if failure:
        print(f"\n{failure}")
    return 1 if failure else 0
