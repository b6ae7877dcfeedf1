"""Training a student model on the export, and evaluating it."""
