"""A model as plain data: its format, the operators it may use, and what it costs."""
