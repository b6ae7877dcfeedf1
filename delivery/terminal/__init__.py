"""What the commands print. The report and the comments on pull requests reuse its tables."""
