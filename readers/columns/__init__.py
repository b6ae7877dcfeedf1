"""What each column of a user's file is, and where it goes."""
