"""Writes the outcomes of one pytest or unittest run as events; `report/events.rs` describes them.

PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import json
import os
import tempfile
from typing import Any, Callable

RESULTS = os.path.join(os.path.dirname(os.path.abspath(__file__)), "results")
# Set while a run reports. A run that one of its tests starts may fail on purpose, and keeps silent.
MARKER = "GROK_DELEGATE_REPORTING"


class Report:
    """Only the outermost run of a process tree writes anything."""

    def __init__(self, runner: str) -> None:
        self.path: str | None = None
        self.tests: dict[tuple[str, str], str] = {}
        # Tests may replace these, or fake the whole file system.
        self.open, self.write, self.close = os.open, os.write, os.close
        if MARKER not in os.environ and os.access(RESULTS, os.W_OK):
            os.environ[MARKER] = runner
            descriptor, self.path = tempfile.mkstemp(".events", runner + ".", RESULTS)
            os.close(descriptor)

    def add(self, place: str, name: str, outcome: str) -> None:
        """A test has several phases and may have subtests. The worst of them counts."""
        order = ["passed", "skipped", "failed", "broken"]
        self.tests[place, name] = max(outcome, self.tests.get((place, name), outcome), key=order.index)

    def emit(self, events: list[dict[str, object]]) -> None:
        if self.path is not None:
            descriptor = self.open(self.path, os.O_WRONLY | os.O_APPEND)
            self.write(descriptor, "".join(json.dumps(event) + "\n" for event in events).encode())
            self.close(descriptor)

    def end(self, stopped_early: bool) -> None:
        for_tests: list[dict[str, object]] = [
            {"event": "test", "place": place, "name": name, "outcome": outcome}
            for (place, name), outcome in self.tests.items()
        ]
        self.emit([*for_tests, {"event": "end", "stopped_early": stopped_early}])
        if self.path is not None:
            os.environ.pop(MARKER, None)


def run_unittest(runner: Any, run: Callable[[], Any]) -> Any:
    report, folder = Report("unittest"), os.getcwd() + os.sep
    report.emit([{"event": "start"}])

    def add(test: Any, outcome: str) -> None:
        name = getattr(test, "test_case", test).id()
        if "._FailedTest." in name or name.endswith(")"):
            report.add(folder + name, "", "broken" if outcome == "failed" else outcome)
        else:
            group, dot, method = name.rpartition(".")
            report.add(folder + group + dot, method, outcome)

    make_result = runner._makeResult

    def make_watched_result() -> Any:
        result = make_result()
        start_test = result.startTest

        def watched_start(test: Any) -> None:
            add(test, "passed")
            start_test(test)

        result.startTest = watched_start
        return result

    runner._makeResult = make_watched_result
    result = run()
    for test, _ in result.skipped + result.expectedFailures:
        add(test, "skipped")
    for test in [test for test, _ in result.failures + result.errors] + result.unexpectedSuccesses:
        add(test, "failed")
    report.end(bool(result.shouldStop))
    return result


class PytestWatcher:
    def __init__(self) -> None:
        self.report = Report("pytest")
        self.root = ""
        self.finished = 0

    def add(self, node: str, outcome: str) -> None:
        file, colons, name = node.partition("::")
        self.report.add(self.root + file + colons, name, outcome)

    def pytest_sessionstart(self, session: Any) -> None:
        self.root = str(getattr(session.config, "rootpath", None) or session.config.rootdir) + os.sep
        self.report.emit([{"event": "start"}])

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self.add(report.nodeid, "broken" if report.failed else "skipped")

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.finished += report.when == "teardown"
        # Plugins add outcomes of their own, such as "rerun" for a try that does not count.
        if report.outcome in ("failed", "skipped") or (report.passed and report.when == "call"):
            self.add(report.nodeid, report.outcome)

    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        if exitstatus == 0 and self.finished < session.testscollected:
            return
        interrupted = 2
        self.report.end(bool(session.shouldfail or session.shouldstop or exitstatus == interrupted))


def pytest_load_initial_conftests(early_config: Any) -> None:
    early_config.pluginmanager.register(PytestWatcher())
