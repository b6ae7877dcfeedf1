"""A run as flat tables, for spreadsheets and BigQuery."""
