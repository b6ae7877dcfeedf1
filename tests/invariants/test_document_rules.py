"""Rule 4 for items that are generated from documents."""

import random

from support.documents import from_documents, write_handbook
from support.generated import seeds
from support.projects import prompts_to, served

SPY = """
def answer(item):
    with open("system.log", "a") as file:
        file.write(repr(item))
    return {"response": "No idea.", "contexts": []}
"""


@seeds(3)
def test_only_a_prompt_that_names_the_passage_is_given_it(folder, provider, seed):
    rng = random.Random(seed)
    write_handbook(folder, [rng.randint(1, 4) for _ in range(3)], seed)
    folder.write("spy.py", SPY)
    from_documents(folder, provider, rng.randint(2, 6), seed=seed).configure(
        suite="rag" if seed % 2 else "suite.yaml",
        models=served(provider, "writer", "closed", "open"),
        systems=[
            {"model": "closed", "prompt": folder.write("closed.j2", "{{ input }}")} if seed % 2 else "closed",
            {"model": "open", "prompt": folder.write("open.j2", "{{ contexts[0] }} {{ input }}")},
            {"name": "spy", "python": "spy:answer"},
        ],
    ).run()

    for given in ((folder.path / "system.log").read_text(), " ".join(prompts_to(provider, "closed"))):
        assert "What opens" in given
        assert "secret" not in given and "part/" not in given
    assert all("secret" in prompt for prompt in prompts_to(provider, "open"))
    folder.write("open.j2", "{{ quotation }} {{ input }}")
    assert 'never given "quotation"' in folder.saiten("check").err
