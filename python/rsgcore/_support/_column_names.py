"""Matching a data frame's columns to those that a model's metadata names."""

import json
from typing import Any, Protocol

from .. import _core

Names = list[str] | None


class Owner(Protocol):
    """The core's network or trainer."""

    architecture: _core.Architecture


def of(table: object) -> Names:
    """Of a pandas, Polars or Arrow table. None if it has no names, or only numbers for them."""
    arrow = hasattr(type(table), "column_names")  # a pandas frame could have a column of that name
    names = getattr(table, "column_names" if arrow else "columns", None)
    if names is None or not any(isinstance(name, str) for name in names):
        return None
    return [str(name) for name in names]


def positions(argument: str, given: Names, owner: Owner) -> list[int] | None:
    """Where the model's columns of "x" or "y" are among those given. None if they are in place."""
    if given is None:
        return None
    model = owner.architecture
    key, count = ("columns", model.inputs) if argument == "x" else ("targets", model.outputs)
    wanted = json.loads(model.metadata).get(key)
    if not isinstance(wanted, list) or len(wanted) != count:
        return None
    if (wanted := [str(name) for name in wanted]) == given:
        return None
    places: dict[str, list[int]] = {}
    for place, name in enumerate(given):
        places.setdefault(name, []).append(place)
    for name in wanted:
        if len(found := places.get(name, [])) != 1:
            raise ValueError(
                f"{argument} has {len(found) or 'no'} columns named {name!r}, and the network's "
                f"metadata[{key!r}] asks for one. Rename the columns, or pass an array in its order"
            )
    return [places[name][0] for name in wanted]


def selected(argument: str, table: Any, owner: Owner | None) -> Any:
    """The model's columns of a frame, in its order. Anything else is returned as it is."""
    if owner is None or (places := positions(argument, of(table), owner)) is None:
        return table
    if hasattr(type(table), "iloc"):
        return table.iloc[:, places]
    names = of(table) or []
    return table.select([names[place] for place in places])
