"""The page behind ``rsgcore app``.

What it computes needs no extra: `choices`, `theory`, `data`, `recipe`, `training`, `fitting`,
`jobs`, `guard` and `limits`. `page` lays that out with Shiny, and `serving` puts it on a socket.
"""
