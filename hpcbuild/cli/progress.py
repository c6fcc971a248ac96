"""Runs at a glance: redrawn in place on a terminal, and as plain lines otherwise."""

from __future__ import annotations

import shutil
import sys
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from hpcbuild.cli.output import harmless, table

if TYPE_CHECKING:
    from hpcbuild import RunStatus

_HEADINGS = ("RUN", "SITE", "STATE", "STAGE", "PROGRESS", "JOB")


def status_table(runs: Sequence[RunStatus], *, bars: bool = False) -> str:
    rows = [(run.run, run.site, run.state, run.stage or "-", _progress(run, bars), _job(run)) for run in runs]
    remarks = [f"{run.run}: {run.detail}" for run in runs if run.detail and run.state != "queued"]
    members = _members_table(runs[0]) if len(runs) == 1 else []
    return "\n".join([table([_HEADINGS, *rows]), *remarks, *members])


def bar(done: int, total: int, width: int = 20) -> str:
    return "[" + ("#" * (width * min(done, total) // max(total, 1))).ljust(width, ".") + "]"


class Display:
    """Shows a text that changes."""

    def __init__(self, *, err: bool = True) -> None:
        self._err = err
        self._shown = ""
        self.on_terminal = (sys.stderr if err else sys.stdout).isatty()

    def show(self, text: str) -> None:
        text = harmless(text)
        if text == self._shown:
            return
        erase = ""
        if self.on_terminal and self._shown:
            columns = shutil.get_terminal_size().columns
            rows = sum(max(len(line) - 1, 0) // columns + 1 for line in self._shown.splitlines())
            erase = f"\x1b[{rows}F\x1b[J"
        click.echo(erase + text, err=self._err)
        self._shown = text

    def show_run(self, run: RunStatus) -> None:
        if run.state.final:  # the command's own last line says so
            return
        parts = [run.state, run.stage, _progress(run, self.on_terminal), _job(run)]
        parts += [run.detail] if run.state != "queued" else []
        line = f"{run.run}: " + "  ".join(part for part in parts if part and part != "-")
        self.show("\n".join([line, *_members_table(run)]))


def _members_table(run: RunStatus) -> list[str]:
    """Of a set. Its downloads are left out, being many and done."""
    rows = [
        (f"  {each.name}", each.version, each.run, each.state or "deleted", each.progress)
        for each in run.packages
        if each.run
    ]
    return [table([("  PACKAGE", "VERSION", "RUN", "STATE", "PROGRESS"), *rows])] if rows else []


def _progress(run: RunStatus, bars: bool) -> str:
    if run.done is None or not run.total:
        return run.cause or (run.detail if run.state == "queued" else _age(run)) or "-"
    parts = [bar(run.done, run.total)] if bars else []
    parts.append(f"{run.done:,}/{run.total:,} {run.done * 100 // run.total}%")
    if run.seconds_left is None:
        parts.append(_age(run))
    else:
        parts.append(f"about {_duration(run.seconds_left // 60 + 1)} left")
    return " ".join(filter(None, parts))


def _age(run: RunStatus) -> str:
    """In place of an estimate, so that a slow step does not look stuck."""
    minutes = int(time.time() - run.created) // 60
    is_at_work = run.created and run.state in ("preparing", "running")
    return f"submitted {_duration(minutes)} ago" if is_at_work and minutes > 0 else ""


def _duration(minutes: int) -> str:
    return f"{minutes // 60} h {minutes % 60} min" if minutes >= 60 else f"{minutes} min"


def _job(run: RunStatus) -> str:
    if len(run.nodes) > 1:
        nodes = list(dict.fromkeys(run.nodes))
        more = f" and {len(nodes) - 4} more" if len(nodes) > 4 else ""
        return f"{len(run.nodes)} compile jobs on {', '.join(nodes[:4])}{more}"
    if not run.job:
        return "-"
    job = f"{run.job} on {run.node}" if run.node else f"job {run.job}"
    return f"{job}, attempt {run.attempt}" if run.attempt > 1 else job
