"""Getting a reply: transports, limiter, journal, budget and the local runtime."""
