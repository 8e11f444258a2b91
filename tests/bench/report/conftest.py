import numpy as np
import pandas as pd
import pytest

from bench.results import Results

QUALITY = {"accuracy": 0.9, "log_loss": 0.3, "test_accuracy": np.nan, "test_log_loss": np.nan, "nonzeros": 2}


def _curve(seconds, status, steps):
    """Suboptimality falls evenly in its logarithm: past 1e-8 if the run converged, else to 1e-3."""
    done = np.linspace(0, 1, steps + 1)
    suboptimality = 10 ** (done * {"converged": -8.5, "diverged": 40}.get(status, -3))
    columns = {
        "iteration": np.arange(steps + 1),
        "passes": 2.0 * np.arange(steps + 1),
        "seconds": done * seconds,
    }
    return pd.DataFrame(columns).assign(
        suboptimality=suboptimality, objective=0.2 + suboptimality / 2, **QUALITY
    )


def _problem(name):
    return {
        "key": f"key-{name}",
        "dataset": name,
        "rows": 100,
        "columns": 2,
        "classes": ["no", "yes"],
        "features": ["width", "height"],
        "settings": {"C": 1.0, "loss": "logistic", "multi_class": "multinomial"},
        "notes": ["Dropped 3 rows with no label."],
        "checksum": name,
        "optimum": 0.2,
        "optimum_kind": "certified",
        "optimum_reason": "",
        "floor": 1e-10,
        "condition": 50.0,
    }


@pytest.fixture(scope="session")
def made():
    """Results from {problem: {label: repeats}}. A repeat is its seconds, or the status it missed with."""

    def make(plan, steps=None, **columns):
        runs, curves = [], []
        for problem, entrants in plan.items():
            for label, repeats in entrants.items():
                for seed, repeat in enumerate(repeats):
                    seconds, status = (0.001, repeat) if isinstance(repeat, str) else (repeat, "converged")
                    names = {
                        "run_id": f"run{len(runs)}",
                        "dataset": problem,
                        "optimizer": label.split()[0],
                        "seed": seed,
                    }
                    curve = _curve(seconds, status, (steps or {}).get(label, 17))
                    curves.append(curve.assign(**names)[: 0 if status == "unsupported" else None])
                    last = curve.rename(columns={"iteration": "iterations"}).iloc[-1].to_dict()
                    reason = "" if status == "converged" else f"why it was {status}"
                    runs.append(
                        {
                            **names,
                            **last,
                            "problem": problem,
                            "label": label,
                            "status": status,
                            "reason": reason,
                        }
                    )
        usual = {
            "tol": 1e-8,
            "optimum": 0.2,
            "method": "",
            "restarts": False,
            "peak_bytes": np.nan,
            "host": "a",
            "sharing": 1,
            "threads": 1,
        }
        X = np.random.default_rng(0).standard_normal((100, 2))
        stored = {
            "coef": np.array([[1.5, -2.0]]),
            "intercept": np.array([0.25]),
            "confusion": np.array([[40, 10], [5, 45]]),
        }
        stored |= {"X": X, "y": (X @ [1.5, -2.0] > 0).astype(int), "is_test": np.zeros(100, bool)}
        manifest = {
            "command": "python -m bench optimizer=gd",
            "machine": {"host": "a", "cpu": "abacus"},
            "threads": 1,
        }
        optimizers = {run["label"]: {"optimizer": run["optimizer"]} for run in runs}
        return Results(
            pd.DataFrame(runs).assign(**usual | columns),
            pd.concat(curves, ignore_index=True),
            manifest=manifest
            | {"problems": {name: _problem(name) for name in plan}, "optimizers": optimizers},
            arrays={f"problems/key-{name}": stored for name in plan},
        )

    return make
