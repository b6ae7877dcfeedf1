# What a good answer is. Only `rubrics` is required, and any text may be a map by language: {en: ..., ja: ...}.
name: custom
scale: {min: 1, max: 10}   # of the overall score, and of each rubric that has no scale of its own
overall: mean              # a response's overall score is the weighted mean of its rubric scores; or use min
average: items             # every item weighs the same in a system's score; or use scenarios

# Keep each rubric to a single question.
rubrics:
  # Graded: a judge gives a score and a reason.
  accuracy:
    name: Accuracy
    description: What the answer says is true, and agrees with the reference answer if there is one.
    weight: 3
    bands:   # optional: what each part of the scale means
      "9-10": Everything is right.
      "5-8": The main point is right, but a detail is wrong or missing.
      "1-4": The main point is wrong or missing.

  # Pass or fail: a judge decides, and gives a reason.
  clarity:
    name: Clarity
    description: The person who asked can understand the answer on one reading, and act on it.
    scale: pass_fail

  # A check needs no judge. Others are equals, contains, number, choice, json, latency, cost and python.
  no_boilerplate:
    check: {type: regex, pattern: '(?i)\bas an AI\b', negate: true}
    required: true   # failing it gives the lowest overall score
    weight: 0        # and passing it adds nothing
  # correct: {check: number}   # the final number in the answer equals that in the item's `reference`

# With no scenarios, every item is scored on every rubric. With several, each item names its own in a
# `scenario` column.
# scenarios:
#   question:
#     rubrics: [accuracy, clarity, no_boilerplate]
#   rewrite:
#     rubrics: [clarity]
#     prompt: "Rewrite this in plain words: {{ input }}"   # what a system is asked; any column can be used
