"""The work of each stage and command, with one folder for each job."""
