"""Columns as a model remembers them: roles, levels, encoding and splits."""
