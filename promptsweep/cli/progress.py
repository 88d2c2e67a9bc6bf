"""The progress bar and the status table. Both read the database, so they see every worker."""

import contextlib
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence

from promptsweep.cli import terminal
from promptsweep.search.errors import StorageError
from promptsweep.storage.database.connection import Database
from promptsweep.storage.queue.presence import live_workers
from promptsweep.storage.queue.progress import read_errors, read_progress

LOG_SECONDS = 30  # between lines, where there is no terminal to draw on
MOST_ERRORS = 10


@contextlib.contextmanager
def watching(db: Database, names: Sequence[str]) -> Iterator[None]:
    display, over = terminal.bar(), threading.Event()
    line = display.add_task("starting", total=None)

    def update() -> str:
        studies = read_progress(db, names)
        active = [study for study in studies if study.stage not in ("finished", "failed")]
        stage = active[0].stage if active else "finished"
        if len(studies) > 1:
            stage += f" ({len(studies) - len(active)} of {len(studies)} studies done)"
        done = sum(study.rows_done for study in studies)
        total = done + sum(study.rows_left for study in studies)
        display.update(line, description=stage, completed=done, total=total or None)
        return f"{stage} {done}/{total}"

    def poll() -> None:
        pause = 0.5 if display.console.is_terminal else LOG_SECONDS
        wait = pause
        with contextlib.suppress(StorageError):  # the worker reports it
            while not over.wait(wait):
                start, text = time.monotonic(), update()
                wait = max(pause, 50 * (time.monotonic() - start))  # a large study is slow to count
                if not display.console.is_terminal:
                    display.console.print(text)

    threading.Thread(target=poll, daemon=True).start()
    try:
        with display:
            yield
            update()
    except KeyboardInterrupt:
        display.console.print("Stopped. Finished work is saved; the same command resumes.")
        raise
    finally:
        over.set()


def show_status(db: Database, names: Sequence[str]) -> None:
    counts = ("stage", "done", "running", "waiting", "failed", "workers")
    terminal.show_table(
        ("study", *counts, "rate", "time left"),
        [
            (
                study.name,
                *(getattr(study, count) for count in counts),
                f"{study.rate:.1f} rows/s" if study.running and study.rate else "-",
                terminal.duration(study.seconds_left) if study.seconds_left else "-",
            )
            for study in read_progress(db, names)
        ],
    )
    hosts = Counter(live_workers(db).values())
    places = ", ".join(f"{count} on {host}" for host, count in sorted(hosts.items()))
    terminal.say(f"\nWorkers in this database: {places or 'none'}")
    errors = read_errors(db, names)
    for name, reason, count in errors[:MOST_ERRORS]:
        terminal.say(f"{name}, {count} task(s): {reason}", "yellow")
    if len(errors) > MOST_ERRORS:
        terminal.say(f"There are {len(errors) - MOST_ERRORS} more reasons.", "yellow")
