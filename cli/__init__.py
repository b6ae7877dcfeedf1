"""Parse arguments, call a flow or a query, print."""
