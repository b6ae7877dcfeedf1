# Grammatical error correction. The three rubrics are those of SOME (Yoshimura et al., COLING 2020).

name: gec
description: A system corrects a learner's English sentence, and a judge that needs no reference scores the correction.
languages: [en]
scale: {min: 1, max: 4}
overall: min        # a fluent sentence that says something else is a bad correction
select: spearman    # people's ratings are often one figure on another scale, where MAE means nothing
near_copy: exact    # two sentences that differ by one word may test two different errors
metrics: [gleu, errant_precision, errant_recall, errant_f05]

rubrics:
  fluency:
    name: Fluency
    description: The correction, read by itself, sounds like something that a proficient writer would write.
    bands:
      "4": Natural throughout. An editor would leave it alone.
      "3": Easy to read, but one word or phrase is not what a proficient writer would choose.
      "2": Awkward in several places, or in a way that makes the reader stop and read again.
      "1": So unnatural that it is hard to follow, or not a sentence at all.
  grammaticality:
    name: Grammaticality
    description: >-
      The correction, read by itself, has no error of grammar, spelling, capitals or punctuation. An error that was left
      in counts the same as one that was put in.
    bands:
      "4": No error.
      "3": One small error, such as an article, a comma or a spelling, that does not hinder reading.
      "2": Several small errors, or one in the frame of the sentence, such as tense, agreement or word order.
      "1": Errors break the structure of the sentence, or there is no sentence.
  meaning:
    name: Meaning preservation
    description: The correction says what the learner was trying to say, with nothing added and nothing lost.
    bands:
      "4": The same meaning. A sentence that was left unchanged always scores 4 here.
      "3": A shade of meaning or a minor detail differs, and the learner would still accept it.
      "2": A fact, a time, a number or who does what has changed, or a part has been added or dropped.
      "1": It says something else or the opposite, is empty, or answers the sentence instead of correcting it.

judge_prompt: |
  {{ rubrics }}

  A learner of English wrote a sentence, and a system was asked to correct it. You are marking the correction.
  - Many corrections can be right. Do not prefer fewer changes or more, and accept British and American usage alike.
  - Leaving the sentence as it is, is right if it had no error. If it had one, that error is still there.
  - The text may have been tokenised, with spaces before punctuation and endings such as n't. That is no error.
  - Wherever a score is below {{ scale.max }}, the reason must say what is wrong: quote the words at fault, name the
    fault, and give the words that would be right.

  {{ instructions }}

  The learner's sentence:
  {{ input }}

  The correction to mark:
  {{ response }}

quality:
  realism:
    name: Realism
    description: A learner at the stated level could have written this sentence, errors included.
    bands:
      "4": The words, the length and any error are typical of that level.
      "3": Believable, but somewhat easier or harder than that level.
      "2": Far from that level, or an error that learners hardly ever make.
      "1": Not a learner's sentence, or it points out its own error.
  error_fit:
    name: Error fit
    description: The sentence has the stated kind of error and no other. If none is asked for, it is correct.
    bands:
      "4": Exactly what was asked for, beyond dispute.
      "3": What was asked for, with one slip of another kind.
      "2": Teachers would disagree on whether the error is there, or other errors outweigh it.
      "1": The stated error is absent, or a sentence that should be correct is not.
  correctability:
    name: Correctability
    description: A reader can tell what the learner meant, and any correction that comes with the sentence is right.
    bands:
      "4": One clear meaning, and any correction given is right and changes no more than it must.
      "3": One clear meaning, but the correction given changes more than it must.
      "2": Two readings call for different corrections, or the correction given leaves an error.
      "1": The meaning cannot be recovered, or the correction given changes it.

axes:
  error_type:
    article: a missing, needless or wrong article
    preposition: a missing, needless or wrong preposition
    agreement: a verb that does not agree with its subject
    tense: a verb in the wrong tense
    verb_form: a wrong form of a verb, such as an infinitive for a gerund or a regular ending on an irregular verb
    noun_number: a singular for a plural, or a plural of an uncountable noun
    pronoun: a missing or wrong pronoun
    word_form: the wrong part of speech or comparative form of the right word
    word_order: words in the wrong order
    word_choice: a word that does not go with its neighbours
    spelling: a misspelt word
    punctuation: a missing or wrong punctuation mark or capital letter
    none: no error at all, so that a corrector should leave it alone
  level:
    beginner: beginner (CEFR A1 to A2), who writes one short clause in everyday words
    intermediate: intermediate (CEFR B1 to B2), who joins two clauses and gives reasons
    advanced: advanced (CEFR C1), who writes long sentences on abstract matters

scenarios:
  correction:
    name: Sentence correction
    prompt: |
      Correct the errors in this sentence by a learner of English. Keep its meaning, and change no more than you must.
      If it has no error, repeat it. Reply with the sentence alone.

      {{ input }}
    generate:
      prompt: |
        Write one sentence as a learner of English would write it in an essay.
        The learner's level: {{ level }}.
        What it must have: {{ error_type }}. Everything else in it is correct.
        Do not mark or explain any error. Put the learner's sentence in "input", and in "correction" the same sentence
        with the smallest change that makes it right, or unchanged if it is right.
      fields: [input, correction]
      axes: [error_type, level]
