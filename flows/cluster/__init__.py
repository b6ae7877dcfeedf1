"""Running shards on a Dask cluster. Start from `driver`."""
