"""Fitting a request to its provider as it is sent. Nothing here enters a journal key or a hash."""
