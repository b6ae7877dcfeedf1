# A tutoring suite, cut down for very small models: on a CPU, every word here makes each call slower.
name: tutoring
scale: {min: 1, max: 5}

# What an answer is scored on.
rubrics:
  correct:
    description: Is the response true or false?
  helpful:
    description: Is the response useful or useless?

# What a generated item is scored on.
quality:
  sensible:
    description: Is the item a clear question or nonsense?

# Generated items are spread evenly over these values.
axes:
  science: [plants, the Moon, magnets, rain, the heart, volcanoes, sound, bees]
  skill: [spelling, fractions, reading, exams, homework, essays, times tables, French]

scenarios:
  explain:
    prompt: "{{ question }} Answer in one sentence."   # what a system is asked
    generate:
      prompt: Write a short science question that a child might ask about {{ science }}.
      axes: [science]
      fields: [question]
  advise:
    prompt: "{{ question }} Give one tip, in one sentence."
    generate:
      prompt: Write a short question in which a pupil asks a teacher how to get better at {{ skill }}.
      axes: [skill]
      fields: [question]

# What the judges are told, after the rubrics.
judge_prompt: Say what is right or wrong in the response, then score it.
quality_prompt: Do not answer the item. Say what is good or bad in its wording, then score it.
