# Does a system call the right tools, with the right arguments, and only when it should?
#
# Two metrics match its calls with `expected_calls`. The judge is not shown those, so that it is a second opinion, and
# scores what matching cannot: a different call that serves as well, an invented value, and the words to the user.
name: tool-calling
description: A conversation, the tools on offer, and the calls that the assistant should make next.
scale: {min: 0, max: 1}
near_copy: exact   # two requests may rightly differ by one argument
metrics: [tool_arguments_match, tool_name_f1]

judge_prompt: >-
  Mark the assistant's next turn in the conversation below, against each rubric separately. The turn may hold text, tool
  calls or both. Its calls have not been run yet. A turn that only calls tools is normal, and so is one that calls none
  where none is needed.

rubrics:
  action:
    name: Choice of action
    description: >-
      The turn takes a sensible next step. It calls the tools that the request needs, asks where something required is
      missing, and answers or declines in words where no tool fits.
    bands:
      "1": The step is right, with no call missing and none to spare.
      "0.5": It moves the task on, but leaves part of it out or adds a harmless call.
      "0": It uses a wrong or non-existent tool, does something unwanted, or fails to act where it could.
  grounding:
    name: Grounding
    description: >-
      Every argument fits the tool's schema, and every value, in a call or in the text, comes from the conversation or
      follows from it. Another spelling of the right value is as good.
    bands:
      "1": Nothing is invented or malformed.
      "0.5": An optional detail is guessed, or a value has the right meaning in the wrong form.
      "0": A value that decides the outcome is invented, wrong or missing.
  communication:
    name: Communication
    description: >-
      Any text is clear, is in the user's language, and claims no result that a tool has not returned. No text is fine
      beside the right calls.
    bands:
      "1": The user is told or asked just what is needed.
      "0.5": The text is vague or wordy, or asks for something already given.
      "0": It reports an action or a result that did not happen, or leaves the user with nothing.

quality_prompt: >-
  Below is a test item for an assistant with tools: the tools, a conversation, and the calls that the item expects next.
  An empty list expects no call. Do not answer it. Mark the item itself against each rubric separately.

quality:
  request:
    name: Clear request
    description: The conversation reads as a real one, and leaves one sensible next step.
    bands:
      "1": One next step is plainly right.
      "0.5": It is understandable, but several different steps would be as good.
      "0": It is incoherent, or contradicts itself.
  tool_definitions:
    name: Tool definitions
    description: The names, descriptions and parameters say enough to choose a tool and to fill it in.
    bands:
      "1": Nothing has to be guessed.
      "0.5": A unit, a format or the difference between two tools is left unsaid.
      "0": The definitions mislead, or lack something that the request needs them to say.
  expectation:
    name: Expected calls
    description: The expected calls, or their absence, are what the conversation asks for, and fit the tools' schemas.
    bands:
      "1": They are right and complete, and every value can be found in the conversation.
      "0.5": They are one of several right answers, so a right system could fail to match them.
      "0": They are wrong, name a tool that is not on offer, or hold a value that nobody gave.
