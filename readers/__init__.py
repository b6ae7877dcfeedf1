"""Users' files to validated records. `project` reads the project file, and `inputs` the tables that it names."""
