"""The page in Shiny: `layout` has the controls, the views the results, the rest their wiring."""
