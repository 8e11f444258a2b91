"""What the report of a 1,000-run sweep costs, in multiples of the headline command, and how large it is.

With Chromium installed, also how long the page takes to open and to hide a series.

python -m benchmarks.report [repeats] [problems] [crowded] [settings] [paths]
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.harness import HEADLINE, seconds, sweep

TEN = "optimizer=gd,sgd,minibatch,sag,saga,newton,dfp,bfgs,lbfgs,cd stop.max_iter=300"
SWEEPS = {
    "repeats": f"{TEN} dataset=iris,wine,breast_cancer,synthetic repeats=25",
    "problems": f"{TEN} problem.C=range(1,21) repeats=5",
    "crowded": f"{TEN} stop.tol=1e-4,1e-8 problem.C=range(1,26) repeats=2",
    "settings": "optimizer=lbfgs optimizer.memory=range(1,1001) repeats=1",
    "paths": "optimizer=lbfgs problem.C=range(1,1001) repeats=1",
}


def responsiveness(path: Path) -> str:
    """The seconds until the figures are drawn: on opening, and after a click on a legend."""
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page, times = browser.new_page(offline=True), []
        box = page.locator(".convergence:visible input").first
        for act in (lambda: page.goto(path.as_uri()), lambda: box.dispatch_event("click")):
            began = time.perf_counter()
            act()
            page.wait_for_selector("body[aria-busy=false]")
            times.append(time.perf_counter() - began)
    return "; opens in {:.1f} s, and hides a series in {:.2f} s".format(*times)


def measure(name: str, headline: float) -> None:
    with tempfile.TemporaryDirectory() as out:
        seconds("-m", "bench", *SWEEPS[name].split(), "report=false", f"out={out}")
        page = seconds("-m", "bench", "report", out, "--formats", "svg")
        exports = seconds("-m", "bench", "report", out)
        size = Path(out, "report.html").stat().st_size / 1e6
        browsing = responsiveness(Path(out, "report.html")) if shutil.which("chromium") else ""
    costs = f"{page / headline:.1f}x; with the usual exports {exports / headline:.1f}x"
    print(f"{name}: {costs}; {size:.1f} MB{browsing}", flush=True)


if __name__ == "__main__":
    headline = min(sweep(HEADLINE)[0] for _ in range(3))
    print(f"headline {headline:.2f} s")
    for name in sys.argv[1:] or SWEEPS:
        measure(name, headline)
