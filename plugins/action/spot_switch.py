# Copyright (c) The nodetide.autoscale maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Shows a module's steps while it runs. Ansible itself shows nothing of a task until it has ended."""

from __future__ import annotations

import tempfile
import threading
from typing import IO, Any

from ansible.plugins.action.normal import ActionModule as RunModule
from ansible.utils.display import Display


class ActionModule(RunModule):
    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> Any:
        run_module: Any = super().run
        task: Any = self._task
        shares_files = self._connection.transport == "local" and not self._connection.become and not task.async_val
        if not shares_files or task.no_log or task.args.get("progress_file"):
            return run_module(tmp, task_vars)

        ended = threading.Event()
        with tempfile.NamedTemporaryFile("r", encoding="utf-8", errors="replace", prefix="nodetide-") as file:
            task.args["progress_file"] = file.name
            follower = threading.Thread(target=_follow, args=(file, ended))
            follower.start()
            try:
                return run_module(tmp, task_vars)
            finally:
                ended.set()
                follower.join()
                del task.args["progress_file"]  # `until` runs the same task again


def _follow(file: IO[str], ended: threading.Event) -> None:
    display: Any = Display()
    while True:
        last_round = ended.wait(0.2)
        for line in file:
            display.display(line.rstrip())
        if last_round:
            return
