"""The work of each stage, and of each command that does more than read. A job's first file is the one to start from.

Any run         lifecycle, preparing, programs, identity, reuse, stops, stage, shards
generate        generate, slots
quality         quality
collect         collect
judge           judge, leaderboard, human_estimate; metrics, correction_metrics, errant_edits
export          export, teachers, answer_pool, examples, export_files

Asking a judge  scoring, score_grid; its reply is read by verdicts, reply_json, loose_json, escapes
Choosing one    choosing, labelled, comparing, ranking, agreement, calibrating, cautions

check           estimate
audit           audit, audit_*
review          review, review_*
gate, report    gate, pairing; reporting
Drift           drift, nights
publish         publishing
train           train_*, student_*
Git             repository, checkout
"""
