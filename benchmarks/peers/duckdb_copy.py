"""The least that storing rows can cost: read them, hash each and write Parquet. python duckdb_copy.py FILE.jsonl ..."""

import sys

import duckdb

for path in sys.argv[1:]:
    rows = duckdb.read_json(path).set_alias("line")
    rows.select("*, sha256(to_json(line)) as digest").write_parquet(f"{path}.parquet", compression="zstd")
