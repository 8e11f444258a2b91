"""Carries out a plan: find the optima, tune, then perform whatever the store does not hold yet."""

from collections.abc import Sequence
from contextlib import closing
from datetime import UTC, datetime
from typing import Any

from numba.core import event
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from bench import provenance, workers
from bench.config import configure
from bench.plan import Run, Sweep, plan
from bench.results import Results
from bench.runtime import CompileNotice, pinned_threads
from bench.store import FORMAT, Record, Store
from bench.tuning import plan_searches, tune


def run_overrides(overrides: Sequence[str]) -> Results:
    """What the command line does with these overrides, without writing a folder."""
    return execute(plan(configure(overrides)), Store())


def execute(sweep: Sweep, store: Store) -> Results:
    searches = plan_searches(sweep.runs)
    manifest = describe(sweep)
    store.claim(manifest)
    # No refresh thread and no redirection: neither would survive a fork.
    console = Console(stderr=True)
    bars = Progress(
        TextColumn("{task.description:<8}"),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        console=console,
        auto_refresh=False,
        redirect_stdout=False,
        redirect_stderr=False,
        transient=True,
        disable=not (console.is_terminal or console.is_jupyter),
    )

    def perform(runs: Sequence[Run], description: str) -> list[Record]:
        if missing := [run for run in runs if run.id not in store.records]:
            if address := sweep.config["cluster"]:
                from bench import cluster

                records = cluster.perform(missing, address)
            else:
                records = workers.perform(missing, sweep.config["workers"])
            bar = bars.add_task(description, total=len(runs), completed=len(runs) - len(missing))
            with closing(records):
                for record in records:
                    store.add(record)
                    bars.update(bar, advance=1, refresh=True)
            bars.remove_task(bar)
        return [store.records[run.id] for run in runs]

    # One thread gives the same optimum, to the last bit, on every resume. Each run then pins its own count.
    with bars, pinned_threads(1), event.install_listener("numba:compile", CompileNotice()):
        bar = bars.add_task("Optima", total=len(sweep.cases))
        for case in sweep.cases:
            manifest["problems"][case.label] = case.description()
            store.add_arrays(f"problems/{case.key}", case.arrays())
            bars.update(bar, advance=1, refresh=True)
        bars.remove_task(bar)
        store.add_manifest(manifest)
        runs = tune(sweep.runs, searches, lambda trials: perform(trials, "Tuning"))
        records = perform(runs, "Runs")
    return store.conclude(records, [row for search in searches for row in search.rows()])


def describe(sweep: Sweep) -> dict[str, Any]:
    """The manifest. Its `identity` must match for one sweep to continue another's folder."""
    versions = provenance.versions()
    targets = {run.entrant.target for run in sweep.runs}
    return {
        "format": FORMAT,
        "command": sweep.command,
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "complete": False,
        "identity": {
            "settings": provenance.digest(sorted(run.id for run in sweep.runs)),
            "data": provenance.digest(sorted((case.key, case.dataset.checksum) for case in sweep.cases)),
            "code": provenance.digest(provenance.our_code(), provenance.users_code(targets)),
            "library versions": provenance.digest(versions),
        },
        "config": sweep.config,
        "optimizers": {run.label: run.settings for run in sweep.runs},
        "problems": {},
        "threads": max(run.threads for run in sweep.runs),
        "versions": versions,
        "machine": provenance.machine(),
    }
