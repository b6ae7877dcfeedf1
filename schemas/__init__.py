"""The pandera tables, and the models of the project file and the suite.

Stored tables   tables, table, *_tables
Project file    project, entries, model, source, nightly
Suite file      suite
Either file     base, yaml_file
Between steps   records, comparison, training
"""
