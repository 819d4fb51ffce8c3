"""Fits in threads, in a forked process, with nowhere to cache, and when interrupted."""

import multiprocessing
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import nedelsky as nd

EXAMPLES = Path(__file__).parents[1] / "examples"


def analysis(seed):
    fit = nd.fit(nd.simulate(4000, 8, seed=seed, gap=0.3, blanks="unsure").responses, "2pl")
    return fit.loglik, fit.scores()["theta"].to_list()


def from_files(folder):
    nd.fit(nd.read(EXAMPLES / "responses.csv", EXAMPLES / "key.csv")).save(folder / "model.json")
    with pytest.raises(nd.InputError, match="absent"):
        nd.read(folder / "absent.csv")
    return nd.load(folder / "model.json")


@pytest.mark.slow
def test_fits_in_several_threads_are_those_of_one():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(analysis, range(4))) == list(map(analysis, range(4)))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="This system cannot fork.")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_process_forked_after_a_fit_can_read_and_fit(tmp_path):
    expected, saved = analysis(1), from_files(tmp_path)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(analysis, [1]).get(timeout=120) == expected
        assert pool.apply_async(from_files, [tmp_path]).get(timeout=120).items.equals(saved.items)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="This system cannot fork.")
@pytest.mark.slow
def test_so_can_one_on_a_single_core():
    script = """
import multiprocessing
import nedelsky as nd
def count(seed): return nd.simulate(50, 4, seed=seed).responses.n_persons
count(0)
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply_async(count, [1]).get(timeout=120))
"""
    one_core = os.environ | {"POLARS_MAX_THREADS": "1"}
    assert subprocess.check_output([sys.executable, "-c", script], env=one_core, text=True).strip() == "50"


@pytest.mark.slow
def test_a_fit_needs_nowhere_to_write():
    script = """
import tempfile
def refuse(*_, **__): raise PermissionError
tempfile.TemporaryFile = refuse  # This is how Numba tries each folder for its cache.
import nedelsky as nd
from nedelsky.engine.kernels import sweep
print(nd.fit(nd.simulate(200, 5, seed=1).responses, se=False).converged, sweep.stats.cache_path)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["True", "None"]


@pytest.mark.skipif(sys.platform == "win32", reason="It has no SIGINT to send.")
@pytest.mark.slow
def test_ctrl_c_leaves_the_earlier_results(tmp_path):
    script = """
import signal, sys
from nedelsky import progress
from nedelsky.cli import main
signal.signal(signal.SIGINT, signal.default_int_handler)
stop = sys.argv.pop()
with progress.listening(lambda stage, _: stage == stop and signal.raise_signal(signal.SIGINT)):
    main()
"""
    command = [
        sys.executable,
        "-c",
        script,
        "analyze",
        "responses.csv",
        "--key",
        "key.csv",
        "--out",
        tmp_path,
    ]
    subprocess.run([*command, "never"], cwd=EXAMPLES, check=True, capture_output=True)
    earlier = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for stage in ("Fitting", "Writing"):
        stopped = subprocess.run(
            [*command, "--model", "2pl", stage], cwd=EXAMPLES, capture_output=True, check=False
        )
        assert (stopped.returncode, stopped.stderr) == (128 + signal.SIGINT, b"")
        assert {path: path.read_bytes() for path in tmp_path.iterdir()} == earlier
