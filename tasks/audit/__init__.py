"""Testing judges for bias. Start from `audits`."""
