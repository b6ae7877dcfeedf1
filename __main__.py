"""`python -m saiten`."""

from .cli.main import main

main()
