"""Prefect flows: one per stage, the chain of them, and deployments.

The flows       pipeline, stages; audit; train
Where they run  engine, on_prefect; on_dask, dask_*
On a schedule   nightly, deployments, deployed, flow_runs, serving, own_server
"""

import os

# Prefect reads these when it is imported. Nothing may leave the machine but what the user configured.
os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
os.environ.setdefault("DO_NOT_TRACK", "1")
os.environ.setdefault("PREFECT_LOGGING_LEVEL", "WARNING")
