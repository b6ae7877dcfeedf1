"""Pairwise judging: which of two responses is better, and the win rates that follow."""
