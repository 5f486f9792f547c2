"""Exporters, and what SQL needs to read a column."""
