"""The command line. Each command imports what it needs, so `--help` is instant."""

import argparse
import atexit
import gc
import io
import os
import shlex
import sys
from importlib import import_module
from pathlib import Path

COMMANDS = {
    "report": "bench.report.command",
    "check": "bench.check",
    "gate": "bench.gate.command",
    "compile": "bench.compile",
}

HYDRA_FLAGS = {  # those that are not ours, and what to use instead
    ("--info", "-i", "--package", "-p"): "--cfg job shows the configuration, and `list` the choices",
    ("--config-path", "-cp"): "name the folder of your YAML files with --config-dir",
    ("--hydra-help",): "see --help",
    ("--run", "-r"): "leave it out",
    ("--experimental-rerun",): "repeat the command; with the same out= it does only what is missing",
}

EXAMPLES = """\
commands:
  list               show the optimizers, data sets and experiments
  report DIR...      rebuild, merge or export the report of result folders
  check OVERRIDES    test an optimizer against the contract
  gate ...           guard against regressions in CI
  compile            fill the kernel cache, as for a container image

examples:
  python -m bench optimizer=sag dataset=iris
  python -m bench optimizer=gd,sag,lbfgs dataset=iris,breast_cancer problem.C=0.1,1 repeats=5
  python -m bench optimizer=sgd,minibatch dataset=wine tune=true workers=2 out=results/wine
  python -m bench optimizer=mine.py:MyOptimizer,auto dataset=file dataset.path=churn.csv dataset.target=left
  python -m bench experiment=classic
  python -m bench optimizer=sgd --cfg job        (every key, with its value)

With the same out=, a command makes only the runs that the folder lacks.
Exit status: 0 done; 1 a run, check or gate failed; 2 bad usage or input; 3 a gate could not decide."""


def main(argv: list[str] | None = None) -> int:
    """Run a command, by default the process's own, and return its exit status."""
    if argv is None:
        argv = sys.argv[1:]
        # Imported objects never die, and looking for garbage among them is a third of a short command.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
        if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows has an encoding that lacks ≤
            sys.stdout.reconfigure(errors="backslashreplace")
    search_user_folder_last()
    for flags, instead in HYDRA_FLAGS.items():
        if (
            argv[:1]
            and argv[0] not in COMMANDS
            and (used := [w for w in argv if w.partition("=")[0] in flags])
        ):
            print(f"error: Hydra's {used[0]} has no effect here: {instead}.", file=sys.stderr)
            return 2
    options = None if argv and argv[0] in COMMANDS else parser().parse_intermixed_args(argv)

    from bench.storage.labels import printable
    from problems import InputError

    try:
        if options is None:
            return import_module(COMMANDS[argv[0]]).main(argv[1:])
        afresh = [word for word in argv if not word.lstrip("+").startswith("out=")]  # or it measures nothing
        return dispatch(options, command=shlex.join(["python", "-m", "bench", *afresh]))
    except (InputError, OSError) as error:
        print(printable(f"error: {error}", keep="\n"), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130


def search_user_folder_last() -> None:
    """Make the user's modules importable, without letting their `problems/` or `optimizers.py` hide ours."""
    here = os.getcwd()
    if Path(here) != Path(__file__).resolve().parents[1]:
        sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != here]
    sys.path.append(here)


def parser() -> argparse.ArgumentParser:
    """The parser for a sweep. The other commands have their own."""
    parser = argparse.ArgumentParser(
        prog="python -m bench",
        description="Compare optimizers on logistic regression, against a certified optimum.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="a setting; a comma sweeps it")
    parser.add_argument("-m", "--multirun", action="store_true", help="accepted, and never needed")
    parser.add_argument("-c", "--cfg", choices=["job"], help="print the configuration instead of running it")
    parser.add_argument("--resolve", action="store_true", help="accepted; --cfg always resolves")
    parser.add_argument("-cd", "--config-dir", metavar="DIR", help="your own YAML files, searched first")
    parser.add_argument("-cn", "--config-name", metavar="NAME", default="config", help="the main YAML file")
    return parser


def dispatch(options: argparse.Namespace, command: str) -> int:
    """List the choices, print the configuration or run the sweep."""
    from bench.config.catalogue import Catalogue
    from bench.config.compose import configure

    catalogue = Catalogue(options.config_dir, options.config_name)
    if options.overrides[:1] == ["list"]:
        print(catalogue.listing())
        return 0
    configs = configure(options.overrides, catalogue)
    if options.cfg:
        from omegaconf import OmegaConf

        print("---\n".join(map(OmegaConf.to_yaml, configs)), end="")
        return 0
    return run_sweep(configs, command)


def run_sweep(configs: list[dict], command: str) -> int:
    """Run the sweep into its folder and report it. The status is 1 if a run failed."""
    from bench.report.terminal import print_ranking
    from bench.running.plan import plan
    from bench.running.sweep import execute
    from bench.storage.folder import Folder
    from bench.storage.labels import printable

    sweep = plan(configs, command)
    notes = (f"{case.dataset.name}: {note}" for case in sweep.cases for note in case.dataset.notes)
    for note in dict.fromkeys(notes):
        print(printable(note))
    with Folder(sweep.config["out"]) as folder:
        results = execute(sweep, folder)
        print_ranking(results)
        if sweep.config["report"]:
            from bench.report.page import write_report

            write_report(results, folder.path)
    print(f"Results: {folder.path / 'report.html' if sweep.config['report'] else folder.path}")
    own = {(run.case.label, run.label) for run in sweep.runs}  # the folder may hold other sweeps' too
    failed = results.runs[results.runs.status == "failed"]
    return int(not own.isdisjoint(zip(failed.problem, failed.label, strict=True)))
