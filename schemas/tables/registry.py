"""Every stored table, by the name of its view."""

from .drift_tables import Drift, History
from .item_tables import ExportRows, Items, Responses
from .result_tables import (
    ItemMetrics,
    Leaderboard,
    LeaderboardByLanguage,
    LeaderboardByRubric,
    LeaderboardByScenario,
    Metrics,
)
from .run_tables import Calls, Failures, Notices, Runs, Stages
from .score_tables import FinalScores, ItemScores, Labels, LabelScores, ResponseScores, Scores
from .table import Table, view_name
from .trust_tables import Audits, JudgeAgreement, JudgePairs

TABLES: dict[str, type[Table]] = {
    view_name(table): table
    for table in (
        Runs,
        Stages,
        Notices,
        Items,
        ItemScores,
        Responses,
        Scores,
        Labels,
        LabelScores,
        FinalScores,
        ResponseScores,
        JudgeAgreement,
        JudgePairs,
        Audits,
        Leaderboard,
        LeaderboardByScenario,
        LeaderboardByRubric,
        LeaderboardByLanguage,
        Metrics,
        ItemMetrics,
        History,
        Drift,
        ExportRows,
        Failures,
        Calls,
    )
}
