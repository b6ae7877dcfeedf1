# The suite of a project that has `judging.pairwise` and names no suite.
name: pairwise
rubrics:
  quality: {description: "The response does what was asked, and is correct, complete and clear."}
