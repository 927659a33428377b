"""A check that runs for as long as a test needs it to."""

from tests.support.processes import eventually, lines, until_exists


class Held:
    """A worktree whose check notes its pid, reads state.txt and .env, and ends once it is released."""

    def __init__(self, project, folder, first=":"):
        self._pids, self._go = folder / "pids", folder / "go"
        read = "state=$(cat state.txt .env || :)"
        script = f"{first}; {read}; echo $$ >> {self._pids}; {until_exists(self._go)}; [ $state = good ]"
        files = {"state.txt": "good\n", ".gitignore": ".env\n"}
        self.main = project(f"[checks.test]\ncommand = '{script}'\n", files)
        self.agent = self.main.worktree("agent", {"feature.txt": "new\n"})
        self.here = {"worktree": str(self.agent.root)}

    @property
    def pids(self):
        return lines(self._pids)

    def started(self, number=1):
        return eventually(lambda: self.pids[number - 1 :])[0]

    def release(self):
        self._go.touch()
