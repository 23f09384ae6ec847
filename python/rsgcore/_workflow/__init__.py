"""From a table to a model with an honest score. Every front goes through here.

`_reading` makes a `Problem` of the rows, and `_leaks` finds what would flatter a score. `_splits`
deals the rows to the members, `_recipe` says what each is, and `_members` trains them. `_fit` gives
what they predict to `_pooling`, `_linear`, `_intervals`, `_importance` and `_scores`.
"""
