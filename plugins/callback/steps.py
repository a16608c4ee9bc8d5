# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
name: steps
type: stdout
short_description: One line for each task, however many hosts there are
description:
  - A task that takes long says so while it runs, with its time and the hosts that it waits for.
  - An error or a warning is printed once, with all the hosts that have it.
  - With C(-v) the output is Ansible's usual one, and long tasks still say that they run.
author: gpuops.cluster maintainers (@gpuops)
extends_documentation_fragment: [default_callback, result_format_callback]
requirements: [Set stdout_callback to gpuops.cluster.steps in ansible.cfg.]
"""

import collections
import functools
import re
import threading
import time
from typing import Any, Callable, Dict, List, Set, Tuple

from ansible import constants
from ansible.plugins.callback import default

from ..module_utils.base import hostlist

_FIRST_REPORTS = (5, 15, 30)  # Seconds. After these, a task reports once a minute.
_MOST_RECAP_LINES = 10
# These only steer the run, or print their own lines.
_SILENT = re.compile("add_host|assert|debug|fail|group_by|include_.*|set_fact|.*_(report|summary|table)")
_COLORS = {"ok": constants.COLOR_OK, "changed": constants.COLOR_CHANGED, "running": constants.COLOR_SKIP}


def _duration(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


def _host(result: Any) -> str:
    """Return the name of the host on which a task or a loop's item ran."""
    return str(result._task.delegate_to or result._host.get_name())


def _sums_up_a_loop(result: Any) -> bool:
    """Whether the result only repeats those of a loop's items."""
    return bool(result._task.loop) and "results" in result._result


class _Step:
    """A task, while it runs on all its hosts."""

    def __init__(self, task: Any) -> None:
        self.name = task.get_name().strip().replace("gpuops.cluster.", "").replace(" : ", ": ")
        self.silent = _SILENT.fullmatch(task.action.rpartition(".")[2])
        self.started = time.monotonic()
        self.reports = 0
        self.waiting: Set[str] = set()
        self.hosts: Dict[str, Set[str]] = {"changed": set(), "ok": set()}
        self.diffs: Dict[str, Set[str]] = collections.defaultdict(set)
        self.warnings: Dict[str, Set[str]] = collections.defaultdict(set)
        # By kind and by the message without its host's name: the first such message, and the hosts that have one.
        self.errors: Dict[Tuple[str, str], Tuple[str, List[str]]] = {}

    def seconds(self) -> float:
        return time.monotonic() - self.started

    def is_due(self) -> bool:
        later = self.reports + 1 - len(_FIRST_REPORTS)
        return self.seconds() >= (60 * later if later > 0 else _FIRST_REPORTS[self.reports])


class CallbackModule(default.CallbackModule):
    CALLBACK_NAME = "gpuops.cluster.steps"

    def __init__(self) -> None:
        super().__init__()
        self._steps: Dict[str, _Step] = {}
        self._printed: Set[str] = set()
        self._lock = threading.RLock()
        threading.Thread(target=self._report_long_steps, daemon=True).start()
        if not self._display.verbosity:
            self.v2_runner_on_ok = self.v2_runner_item_on_ok = self._succeeded
            self.v2_runner_on_failed = self.v2_runner_item_on_failed = self.v2_runner_on_unreachable = self._failed
            self.v2_on_file_diff = self._differs
            self.v2_runner_on_skipped = self.v2_runner_item_on_skipped = self.v2_playbook_on_include = lambda _: None
            self._print_task_banner = lambda _: None
        for name in (f"v2_runner_on_{end}" for end in ("ok", "failed", "unreachable", "skipped")):
            setattr(self, name, functools.partial(self._ended, getattr(self, name)))

    def _step(self, task: Any) -> _Step:
        if task._uuid not in self._steps:
            self._steps[task._uuid] = _Step(task)
        return self._steps[task._uuid]

    def _line(self, word: str, step: _Step, *notes: str) -> None:
        said = ", ".join(filter(None, notes))
        self._display.display(f"{word:8}{step.name}{said and f' ({said})'}", color=_COLORS[word])

    def _report_long_steps(self) -> None:
        while True:
            time.sleep(1)
            with self._lock:
                for step in (step for step in self._steps.values() if step.waiting and step.is_due()):
                    step.reports += 1
                    self._print_problems(step)
                    self._line("running", step, f"on {hostlist.compress(step.waiting)}", _duration(step.seconds()))

    def _print_problems(self, step: _Step) -> None:
        for text, hosts in step.warnings.items():
            where = hostlist.compress(hosts)
            self._display.warning(text if text.startswith(where) else f"{where}: {text}")
        for (kind, pattern), (text, names) in step.errors.items():
            lines = ["The same error as above."] if pattern in self._printed else text.splitlines()
            self._printed.add(pattern)
            head = f"{kind}: [{hostlist.compress(names)}]: {step.name}"
            head += f" (as on {names[0]})" if names[1:] and text != pattern else ""
            self._display.display("\n  ".join([head, *lines]), color=constants.COLOR_ERROR)
        step.warnings.clear()
        step.errors.clear()

    def _finish_steps(self) -> None:
        """Print the tasks that have ended on all their hosts."""
        with self._lock:
            for step in [self._steps.pop(key) for key, step in list(self._steps.items()) if not step.waiting]:
                took = _duration(step.seconds()) if step.reports else ""
                if step.hosts["changed"] and not step.silent:
                    self._line("changed", step, hostlist.compress(step.hosts["changed"]), took)
                elif step.hosts["ok"] and not step.silent and not step.errors:
                    self._line("ok", step, took)
                for diff, hosts in step.diffs.items():
                    self._display.display(f"diff: [{hostlist.compress(hosts)}]\n{diff}")
                self._print_problems(step)

    def _ended(self, show: Callable[..., None], result: Any, **options: Any) -> None:
        with self._lock:
            self._step(result._task).waiting.discard(result._host.get_name())
            show(result, **options)

    def _differs(self, result: Any) -> None:
        with self._lock:
            if result._result.get("diff") and result._result.get("changed"):
                self._step(result._task).diffs[self._get_diff(result._result["diff"])].add(_host(result))

    def _collect(self, result: Any) -> _Step:
        step = self._step(result._task)
        for text in result._result.get("warnings", ()):
            step.warnings[text].add(_host(result))
        return step

    def _succeeded(self, result: Any) -> None:
        if _sums_up_a_loop(result):
            return
        with self._lock:
            data = result._result
            self._collect(result).hosts["changed" if data.get("changed") else "ok"].add(_host(result))
            if data.get("_ansible_verbose_always"):
                self._clean_results(data, result._task.action)
                said = data.get("msg") or self._dump_results(data)
                self._display.display("\n".join(map(str, said)) if isinstance(said, list) else str(said))

    def _failed(self, result: Any, **_: Any) -> None:
        if _sums_up_a_loop(result):
            return
        with self._lock:
            data, host = result._result, _host(result)
            parts = (data.get(key) for key in ("msg", "censored", "stderr", "module_stdout", "module_stderr"))
            text = "\n".join(str(part).strip() for part in parts if part)
            ignored = result._task.ignore_unreachable if data.get("unreachable") else result._task.ignore_errors
            kind = ("ignored" if ignored else "fatal") + (", UNREACHABLE" if data.get("unreachable") else "")
            self._collect(result).errors.setdefault((kind, text.replace(host, "\0")), (text, []))[1].append(host)

    def v2_runner_on_start(self, host: Any, task: Any) -> None:
        with self._lock:
            self._step(task).waiting.add(host.get_name())

    def _task_start(self, task: Any, prefix: Any = None) -> None:
        self._finish_steps()
        super()._task_start(task, prefix)

    def v2_playbook_on_play_start(self, play: Any) -> None:
        self._finish_steps()
        self._play = play
        if self._display.verbosity:
            super().v2_playbook_on_play_start(play)

    def v2_playbook_on_no_hosts_remaining(self) -> None:
        self._finish_steps()

    def v2_playbook_on_stats(self, stats: Any) -> None:
        """On a large cluster, hosts with the same counts share a line, so that the summary stays on the screen."""
        self._finish_steps()
        if self._display.verbosity or len(stats.processed) <= _MOST_RECAP_LINES:
            super().v2_playbook_on_stats(stats)
            return
        self._display.banner("PLAY RECAP")
        counts = {
            name: " ".join(f"{key}={count}" for key, count in stats.summarize(name).items()) for name in stats.processed
        }
        for text, names in hostlist.grouped(counts).items():
            self._display.display(f"{hostlist.compress(names):26} : {text.replace('failures', 'failed')}")
