"""What this installation runs on."""

from typing import Any

from . import _core


def info() -> dict[str, Any]:
    """Describe this build, and what it would use now.

    Returns
    -------
    dict
        ``version``; ``isa``, the instruction set in use; ``available_isas``, the best last;
        ``threads``, the most that a call uses; and ``cuda``, a dict whose ``built`` and
        ``available`` say whether there is a CUDA back end and a device for it.
    """
    return {
        "version": _core.version,
        "isa": _core.instruction_set(),
        "available_isas": _core.available_instruction_sets(),
        "threads": _core.threads(),
        "cuda": {"built": False, "available": False},
    }
