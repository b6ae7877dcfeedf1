"""Which figure a judge is chosen by."""

from ...readers.inputs import Inputs
from ...readers.project import Project
from ...schemas.suite import OVERALL, POOLED


def selected_by(project: Project, inputs: Inputs, stage: str, rubric: str = POOLED) -> str:
    """`select` as the project or the suite sets it, or else what suits the labels."""
    suite = project.suite
    labels = inputs.labels[stage].as_read
    scoring = project.settings.scoring(stage)
    if scoring.panel_size:
        return "panel"
    given = scoring.select or ("select" in suite.model_fields_set and suite.select)
    if given:
        return given
    if labels.random_preferences and not labels.random_ratings:
        return "order"
    judged = {code: about for code, about in suite.all_rubrics(stage).items() if not about.check}
    rated = {rating.rubric for rating in labels.random_ratings} if rubric == POOLED else {rubric}
    codes = judged if OVERALL in rated else rated & judged.keys()
    if codes and all(suite.scale_of(judged[code]).is_pass_fail for code in codes):
        return "kappa"
    return "mae" if stage == "quality" else "adjusted_mae"  # `min_score` is absolute, so a judge's harshness counts
