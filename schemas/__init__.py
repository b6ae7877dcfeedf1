"""The stored tables, and the models of the project file and the suite."""
