"""Running the flows on a Prefect server, by hand or on a schedule. Start from `engine`."""
