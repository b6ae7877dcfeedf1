"""The report: one HTML file that works offline. `page.py` puts it together."""
