"""The Excel workbook that people fill in with labels. Start from `sheets`."""
