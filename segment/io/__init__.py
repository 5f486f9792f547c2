"""Files and text to values, and back."""
