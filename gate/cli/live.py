"""The live display of steps on a terminal. It is erased before the result is printed."""

import time

from rich.console import Console
from rich.live import Live
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from checks.text import duration
from gate.progress import State

_MARKS = {"waiting": Text("·", "dim"), "done": Text("✓", "green"), "failed": Text("✗", "red")}


class LiveSteps:
    def __init__(self) -> None:
        self._steps: dict[str, tuple[State, str, float]] = {}
        self._spinner = Spinner("dots", style="cyan")
        self._console = Console(stderr=True)
        self._live = Live(
            console=self._console,
            get_renderable=self._render,
            transient=True,
            refresh_per_second=8,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._live.start()
        self._console.show_cursor()  # or Ctrl-Z and SIGKILL would leave it hidden

    def show(self, name: str, state: State, detail: str) -> None:
        earlier = self._steps.get(name)
        self._steps[name] = state, detail, earlier[2] if earlier and earlier[0] == state else time.monotonic()

    def close(self) -> None:
        self._live.stop()

    def _render(self) -> Table:
        steps, room = list(self._steps.items()), max(self._console.height - 2, 1)
        if len(steps) > room:
            steps.sort(key=lambda step: ("running", "failed", "waiting", "done").index(step[1][0]))
        grid = Table.grid(padding=(0, 1))
        for name, (state, detail, since) in steps[:room]:
            if state == "running":
                detail = f"{duration((time.monotonic() - since) * 1000)}  {detail}"
            elif state == "waiting":
                detail = f"waiting {detail}"
            grid.add_row(_MARKS.get(state, self._spinner), Text(name), Text(detail, "dim", no_wrap=True))
        return grid
