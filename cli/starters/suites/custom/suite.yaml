# What a good answer is. Only `rubrics` is required, and any text may be a map by language: {en: ..., ja: ...}.
name: custom
scale: {min: 1, max: 10}
overall: mean   # a response's overall score is the mean of its rubric scores; or use min

# A judge gives a score and a reason for each rubric. Keep each one to a single question.
rubrics:
  accuracy:
    name: Accuracy
    description: What the answer says is true, and agrees with the reference answer if there is one.
    bands:   # optional: what each part of the scale means
      "9-10": Everything is right.
      "5-8": The main point is right, but a detail is wrong or missing.
      "1-4": The main point is wrong or missing.
  clarity:
    name: Clarity
    description: The person who asked can understand the answer on one reading, and act on it.

# With no scenarios, every item is scored on every rubric. With several, each item names its own in a
# `scenario` column.
# scenarios:
#   question:
#     rubrics: [accuracy, clarity]
#   rewrite:
#     rubrics: [clarity]
#     prompt: "Rewrite this in plain words: {{ input }}"   # what a system is asked; any column can be used
