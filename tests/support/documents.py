"""A handbook whose every section holds one fact, and a generator that asks about it."""

import json
import random
import re

from support.projects import prompt_of, served

_FACT = re.compile(r"The code for (.+?) is (\w+)\.")


def write_handbook(folder, sizes, seed=0):
    """A document for each size, with that many sections. Every code begins with "secret"."""
    rng = random.Random(seed)
    for number, size in enumerate(sizes):
        names = [rng.randbytes(12).hex(" ", 4) for _ in range(size)]
        sections = [f"## Door\n\nThe code for {name} is secret{name[:8]}. Keep it private.\n" for name in names]
        folder.write(f"handbook/part/{number}.md", "# Doors\n\n" + "\n".join(sections))


def ask_about_fact(body):
    """The generator's reply. Asked again about one passage, it words its question anew."""
    prompt = prompt_of(body)
    fact = _FACT.search(prompt)
    if body["model"] != "writer" or not fact:
        return None
    question = f"What opens {fact[1]}, {random.Random(prompt).randbytes(24).hex(' ', 4)}?"
    return json.dumps({"question": question, "answer": fact[2], "quotation": fact[0]})


def from_documents(folder, provider, count, test=None, **options):
    """Configure a project in which `writer` generates items from the handbook. `a` and `judge` exist."""
    provider.reply = ask_about_fact
    generate = {"model": "writer", "count": count, "documents": "handbook/**/*"} | options
    items = {"generate": generate} | ({"test": test} if test else {})
    return folder.configure(models=served(provider, "writer", "a", "judge"), items=items)
