"""From bytes, or a table in memory, to typed columns. Nothing here knows of models."""
