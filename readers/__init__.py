"""Users' files to validated records. Start from `project` for the project file, and `inputs` for the tables it names.

Any table       rows, paths, headers, cells, encoding, limits, problems
Its format      delimited, json_rows, parquet_rows, workbook
Items           items, splits, item_lookup, tools
Responses       responses, reasoning
Labels, scores  scores, scored_text; from a review workbook: review_key, review_rows
Logs            logs, log_labels
What was read   scratch
"""
