"""From a table to a model with an honest score. Every front goes through here.

`_reading` makes a `Problem` of the rows, and `_leaks` finds what would flatter a score. `_splits`
deals the rows to the members, and `_recipe` says what each member is. `_fit` trains them, and gives
their held-out predictions to `_calibration`, `_linear`, `_intervals`, `_importance` and `_scores`.
"""
