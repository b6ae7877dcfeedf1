"""Results for people and other systems. Most of these read a stored run through `results`.

A run in words  summary, leaderboard, metrics, judges, audits, drift, gate, student, plan, progress
Files           report/, review_*, data_card, query_output
Publishing      flat_tables, tsv, bigquery
Other services  github, cloud_batch, notify
Shared          wording, text_table, markdown, files
"""
