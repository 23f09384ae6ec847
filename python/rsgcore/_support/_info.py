"""What this installation runs on."""

from typing import Any

from .. import _core
from ._errors import DeviceError


def info() -> dict[str, Any]:
    """Describe this build, and what it would use now.

    Returns
    -------
    dict
        ``version``; ``isa``, the instruction set in use; ``available_isas``, the best last;
        ``threads``, the most that a call uses; and ``cuda``, a dict whose ``built`` and
        ``available`` say whether there is a CUDA back end and a device for it. Its
        ``devices`` are the GPUs' names, and its ``reason`` says why there are none. Asking starts
        the CUDA driver, after which a forked child cannot use a GPU.
    """
    return {
        "version": _core.version,
        "isa": _core.instruction_set(),
        "available_isas": _core.available_instruction_sets(),
        "threads": _core.threads(),
        "cuda": _cuda(),
    }


def _cuda() -> dict[str, Any]:
    try:
        names, reason = _core.gpu_names(), None
    except DeviceError as error:
        names, reason = [], str(error)
    return {"built": _core.cuda_built, "available": bool(names), "devices": names, "reason": reason}
