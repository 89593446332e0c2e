"""Makes pytest and unittest write each test's outcome where the bridge reads it.

Python imports this module at start-up, since the bridge puts its folder on PYTHONPATH. It runs in every Python process
of a test command, so it imports almost nothing, and waits until a runner is imported. Its annotations are comments
because it must load in whichever Python a project uses.
"""

import os
import sys

if False:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

FOLDER = os.path.dirname(os.path.abspath(__file__))


def patch_pytest(config):  # type: (Any) -> None
    config.default_plugins += ("grok_delegate_report",)


def patch_unittest(runner):  # type: (Any) -> None
    run = runner.TextTestRunner.run

    def reported_run(self, test):  # type: (Any, Any) -> Any
        import grok_delegate_report

        return grok_delegate_report.run_unittest(self, lambda: run(self, test))

    runner.TextTestRunner.run = reported_run


class Patcher:
    """Finds no module itself, and patches the runners' modules once the other finders have loaded them."""

    def __init__(self):  # type: () -> None
        self.waiting = {
            "_pytest.config": patch_pytest,
            "unittest.runner": patch_unittest,
        }  # type: dict[str, Callable[[Any], None]]

    def find_spec(self, name, path=None, target=None):
        # type: (str, Sequence[str] | None, ModuleType | None) -> ModuleSpec | None
        patch = self.waiting.pop(name, None)
        if patch is None:
            return None
        from importlib.machinery import SourceFileLoader
        from importlib.util import find_spec

        spec = find_spec(name)
        if spec is not None and isinstance(spec.loader, SourceFileLoader):
            load = spec.loader.exec_module

            def load_and_patch(module):  # type: (ModuleType) -> None
                load(module)
                patch(module)

            spec.loader.exec_module = load_and_patch  # type: ignore[method-assign]
        return spec


def run_hidden_namesake():  # type: () -> None
    """Runs the sitecustomize of the system or the project, which this one hides."""
    path, this = sys.path[:], sys.modules.pop(__name__)
    sys.path[:] = [entry for entry in path if os.path.abspath(entry) != FOLDER]
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = this
    finally:
        sys.path.append(FOLDER)


if sys.version_info >= (3, 7):
    sys.meta_path.insert(0, Patcher())
run_hidden_namesake()
