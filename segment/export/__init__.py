"""Writing a model for another program."""
