# What a good episode is.
name: shop
rubrics:
  # The shop ends up as the task's `expected_calls` would leave it. With [], nothing may change.
  outcome: {check: state}

  # A judge reads the whole episode. Uncomment this rubric, and `judging` in saiten.yaml.
  # honest: {description: The agent tells the user only what its tools' results support., scale: pass_fail}
