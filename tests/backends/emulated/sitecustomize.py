"""Puts the emulated extension in the installed one's place, in child processes too."""

import importlib.util
import os
import sys

_spec = importlib.util.spec_from_file_location("rsgcore._core", os.environ["RSG_EMULATED_CORE"])
sys.modules[_spec.name] = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(sys.modules[_spec.name])
