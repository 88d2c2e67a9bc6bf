"""What coordinating workers costs on PostgreSQL, beside Optuna's own GridSampler.

    python -m benchmarks.scale throughput   # 16 workers, 0.5 s a trial; two minutes
    python -m benchmarks.scale growth       # one worker, no model time; several minutes

It starts its own server, with PostgreSQL's default settings. Workers are forked, so the times
leave out Python's start. The search ends with the last trial, and the whole run
with the fitted classifier.
"""

import argparse
import contextlib
import multiprocessing
import os
import time
from collections.abc import Callable
from typing import NamedTuple

import optuna
import psutil

from promptsweep import api
from promptsweep.launch.worker.loop import Worker
from promptsweep.storage.database.connection import Database
from promptsweep.storage.database.schema import SEARCH
from promptsweep.storage.optuna.study import load_study
from tests.conftest import standin_spec
from tests.postgres import Postgres
from tests.standin import labelled
from tests.storage.outcomes import task_rows

type Work = Callable[[], None]


class Cost(NamedTuple):
    seconds: float
    worker_cpu: float
    server_cpu: float
    memory: list[float]  # the largest worker's resident MB, sampled evenly through the run


def ours(url: str, trials: int, sleep: float) -> Work:
    keys = {"examples": labelled(8), "orderings": trials, "racing": False}
    db, names = api.submit(standin_spec(model=f"standin,sleep={sleep}", **keys), url)
    db.engine.dispose()
    return lambda: Worker(Database(url)).run(names)


def grid_sampler(url: str, trials: int, sleep: float) -> Work:
    storage = Database(url, create=True).optuna_storage()
    optuna.create_study(study_name="toy", storage=storage)
    storage.engine.dispose()

    def objective(trial: optuna.Trial) -> float:
        trial.set_user_attr("examples", trial.suggest_int("ordering", 0, trials - 1))
        time.sleep(sleep)
        return 0.0

    def work() -> None:
        sampler = optuna.samplers.GridSampler({"ordering": range(trials)}, seed=0)
        storage = Database(url).optuna_storage()
        optuna.load_study(study_name="toy", storage=storage, sampler=sampler).optimize(objective)

    return work


def measure(server: Postgres, work: Work, workers: int) -> Cost:
    def cpu() -> tuple[float, float]:
        postmaster, spent = psutil.Process(server.pid), 0.0
        for process in [postmaster, *postmaster.children()]:
            with contextlib.suppress(psutil.NoSuchProcess):
                spent += sum(process.cpu_times()[:4])
        return sum(os.times()[2:4]), spent

    def apart() -> None:
        os.setsid()  # Linux shares the processor between sessions, whatever their priority
        work()

    fork = multiprocessing.get_context("fork")
    crew = [fork.Process(target=apart, daemon=True) for _ in range(workers)]
    before, start, memory = cpu(), time.perf_counter(), []
    for process in crew:
        process.start()
    for process in crew:
        while process.is_alive():
            alive = [psutil.Process(each.pid) for each in crew if each.is_alive()]
            memory += [max((each.memory_info().rss for each in alive), default=0) / 1e6]
            process.join(0.25)
        assert process.exitcode == 0
    seconds = time.perf_counter() - start
    time.sleep(0.2)  # for the server to collect its ended processes' times
    return Cost(seconds, *(b - a for a, b in zip(before, cpu())), list(filter(None, memory)))


def report(
    server: Postgres, system: Callable[..., Work], trials: int, workers: int, sleep: float
) -> None:
    url = server.new_database()
    work = system(url, trials, sleep)
    start, cost = time.time(), measure(server, work, workers)
    db = Database(url)
    written = load_study(db, "toy").get_trials(deepcopy=False)
    searching = (task.finished - start for task in task_rows(db) if task.kind == SEARCH)
    scored = max(searching, default=cost.seconds)
    db.engine.dispose()
    distinct = len({trial.user_attrs["examples"] for trial in written})
    ends = sorted(trial.datetime_complete.timestamp() for trial in written)[-50:]
    tenth = len(cost.memory) // 10
    cells = [
        f"{'promptsweep' if system is ours else 'GridSampler'} | {workers} | {trials}",
        f"{cost.seconds:.1f}",
        *(f"{trials * sleep / workers / s:.1%}" if sleep else "-" for s in (scored, cost.seconds)),
        f"{len(written) - distinct} | {trials - distinct}",
        *(f"{1000 * seconds / trials:.1f}" for seconds in cost[:3]),
        f"{1000 * (ends[-1] - ends[0]) / (len(ends) - 1):.1f}",
        f"{cost.memory[tenth]:.0f} / {cost.memory[-tenth - 1]:.0f} / {max(cost.memory):.0f}",
    ]
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["throughput", "growth"])
    parser.add_argument("--trials", type=int, nargs="+")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--grid-limit", type=int, default=2000, help="its largest study")
    args = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sizes, workers, sleep = (
        ([1600], 16, 0.5) if args.what == "throughput" else ([100, 1000, 10000], 1, 0)
    )
    print(
        "| system | workers | trials | s | of ideal: search | whole | duplicated | lost "
        "| ms a trial | worker CPU | server CPU | ms, last 50 | MB at 10% / 90% / peak |"
    )
    with Postgres() as server:
        for trials in args.trials or sizes:
            for system in (ours, grid_sampler):
                if system is ours or trials <= args.grid_limit:
                    report(server, system, trials, args.workers or workers, sleep)
    print(f"Load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    main()
