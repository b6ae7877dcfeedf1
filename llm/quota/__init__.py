"""Finding each model's rate limit, and sending calls as fast as it allows."""
