# A tutoring suite, cut down for very small models: on a CPU, every word here is read slowly.
name: tutoring
scale: {min: 1, max: 5}

# What an answer is scored on.
rubrics:
  correct:
    description: The response is true.
  helpful:
    description: The response answers the request clearly.

# What a generated item is scored on.
quality:
  sensible:
    description: The item is a clear, sensible school question.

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
