"""Getting replies through a provider's batch API. Start from `call`."""
