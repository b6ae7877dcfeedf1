"""Running a user's command or Python function in a child process."""
