"""A command in tmux, driven over one control connection, so that a look takes well under 1 ms."""
from __future__ import annotations

import contextlib
import os
import shlex
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence


class Tmux:
    def __init__(self, client: subprocess.Popen[str]) -> None:
        self.client = client
        self._answer()
        self.command("refresh-client -f no-output -C 120x40")
        self.pid = int(self.command("display-message -p '#{pane_pid}'"))

    def _answer(self) -> str:
        assert self.client.stdout
        lines: list[str] = []
        for line in self.client.stdout:
            if line.startswith("%begin "):
                lines = []
            elif line.startswith("%end "):
                return "".join(lines)
            elif line.startswith("%error "):
                break
            else:
                lines.append(line)
        raise RuntimeError(f"tmux failed, or its command has ended: {''.join(lines)}")

    def command(self, text: str) -> str:
        print(text, file=self.client.stdin, flush=True)
        return self._answer()

    def press(self, key: str) -> None:
        self.command(f"send-keys -- {shlex.quote(key)}")

    def screen(self) -> str:
        return self.command("capture-pane -p")


@contextlib.contextmanager
def in_tmux(argv: Sequence[str], env: Mapping[str, str]) -> Iterator[Tmux]:
    with tempfile.TemporaryDirectory() as folder:
        tmux = ["tmux", "-u", "-f", "/dev/null", "-S", f"{folder}/socket"]
        with subprocess.Popen([*tmux, "-C", "new-session", "-x", "120", "-y", "40", *argv],
                              env={**os.environ, **env, "LC_ALL": "C.UTF-8"}, encoding="utf-8",
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as client:
            try:
                yield Tmux(client)
            finally:
                subprocess.run([*tmux, "kill-server"], capture_output=True, check=False)
                client.kill()
