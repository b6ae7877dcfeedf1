"""The stored tables. `registry` lists them by the names of their views."""
