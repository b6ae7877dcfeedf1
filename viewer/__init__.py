"""The local web server of `saiten view`. `app.py` has its routes, and `serving.py` runs it."""
