from support.prefect_server import prefect_server  # noqa: F401 (importing a fixture registers it)
