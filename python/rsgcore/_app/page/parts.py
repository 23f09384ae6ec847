"""Pieces that all views share. Text reaches a browser only as a tag's child, which is escaped."""

import re
from collections.abc import Callable, Iterable, Sequence

from htmltools import Tag, TagChild, tags

from .. import limits

PINNED, CURRENT = "Pinned", "Current"
COLOURS = {CURRENT: "#0b6bb3", PINNED: "#c25400"}

SYMBOLS = {
    "phi": ("Φ", ""),
    "psi": ("Ψ", ""),
    "phi_last": ("Φ", "L"),
    "phi_fit": ("Φ", "f"),
    "alpha": ("\N{GREEK SMALL LETTER ALPHA}", ""),
    "initial_alpha": ("\N{GREEK SMALL LETTER ALPHA}", "0"),
}
STATUSES = {
    "proved": "It holds, by a proof.",
    "published": "As the paper prints it, which is no guarantee.",
    "measured": "A proved formula with estimated constants: evidence, and no guarantee.",
}

_CONTROLS = {
    "phi_fit": "the fit's criterion",
    "phi_last": "the last layer's criterion",
    "input_width": "the input width",
    "output_width": "the output width",
    "batch_size": "the batch size",
}


def symbol(name: str) -> Tag:
    letter, below = SYMBOLS[name]
    return tags.span(letter, tags.sub(below))


def badge(status: str) -> Tag:
    return tags.span(status, class_=f"status {status}", title=STATUSES[status])


def named(name: str) -> Tag:
    return tags.span(name, class_="design-name", style=f"color: {COLOURS[name]}")


def sentence(text: object) -> str:
    """The library's messages start in lower case, and have no full stop."""
    words = re.sub(", not None$", ", and is empty", str(text))
    plain = words.partition(" ")[0] in ("the", "no", "a", "this", "there")
    return (words[0].upper() + words[1:] if plain else words).removesuffix(".") + "."


def refusal(text: object) -> Tag:
    return tags.div(sentence(text), class_="refusal", role="alert")


def pair(*children: TagChild) -> Tag:
    return tags.div(*children, class_="pair")


def card(title: str, *children: TagChild, wide: bool = False) -> Tag:
    return tags.section(tags.h2(title), *children, class_="panel" + " wide" * wide)


def note(*children: TagChild) -> Tag:
    return tags.p(*children, class_="note")


def or_refusal(view: Callable[[], TagChild]) -> TagChild:
    """For a view of a design, whose arguments are called what their controls are."""
    try:
        return view()
    except limits.REFUSALS as error:
        return refusal(re.sub(r"\w+", lambda word: _CONTROLS.get(word[0], word[0]), str(error)))


def table(headings: Sequence[TagChild], rows: Iterable[Sequence[TagChild]]) -> Tag:
    head = tags.thead(tags.tr([tags.th(each) for each in headings]))
    body = tags.tbody([tags.tr([tags.td(cell) for cell in row]) for row in rows])
    return tags.div(tags.table(head, body, class_="figures"), class_="scrolls")
