"""Prefect flows: one for each stage, and the chain of them in `pipeline`."""

import os

# Prefect reads these when it is imported. Nothing may leave the machine but what the user configured.
os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
os.environ.setdefault("DO_NOT_TRACK", "1")
os.environ.setdefault("PREFECT_LOGGING_LEVEL", "WARNING")
