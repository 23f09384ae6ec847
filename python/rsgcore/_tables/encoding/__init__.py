"""From typed columns to the inputs and targets of a network. Nothing here knows of files."""
