"""Parquet parts, manifests and the SQL views."""
