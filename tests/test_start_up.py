import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

SERVES = """
import numba.core.event
from flygate import Gate
with numba.core.event.install_recorder("numba:compile") as later:
    gate = Gate(memory=":memory:")
    later.buffer.clear()
    gate.punish("/old-panel/setup.cfm")
    for number, path in enumerate(["/", "/a/b", "/a/c", "/x.sql", "/y.php", "/x/old-panel/setup.cfm"]):
        gate.observe(verdict := gate.judge(path, "robot", str(number)), 404 if "." in path else 200)
        gate.sync()
    gate.explain("/a/b.sql")
    gate.forget()
print(verdict.reason, len(later.buffer))
"""


def run(program, **env):
    return subprocess.run([sys.executable, "-c", program], env=os.environ | env, capture_output=True, text=True)


def test_the_middleware_loads_no_lab_and_no_command_line_library():
    program = "import sys; from flygate import FlyGate; FlyGate(None, memory=':memory:'); print(*sys.modules)"
    loaded = set(run(program).stdout.split())
    assert "flygate.gate.gate" in loaded
    assert not loaded & {"pyarrow", "typer", "rich", "sklearn", "pydantic", "flygate.lab", "flygate.logs"}


def test_a_gate_that_is_off_loads_no_numba():
    program = "import sys, flygate; flygate.FlyGate(None, mode='off'), flygate.FlyGateWSGI(None, mode='off')"
    loaded = set(run(f"{program}; print(*sys.modules)").stdout.split())
    assert "flygate.web.guard" in loaded
    assert not {"numba", "numpy"} & loaded


def test_help_loads_no_numba():
    result = run("import sys, flygate.cli.main; print(*sys.modules)")
    assert "typer" in result.stdout
    assert not {"numba", "numpy", "pyarrow"} & set(result.stdout.split())


def test_it_runs_with_numbas_compiler_switched_off_and_compiles_nothing_once_it_has_started():
    results = [run(SERVES, NUMBA_DISABLE_JIT=value) for value in "01"]
    assert [result.stdout.split() for result in results] == [["lookalike", "0"]] * 2, results


def test_it_starts_with_nowhere_to_cache():
    program = """
import numba
numba.core.caching._CacheLocator.ensure_cache_path = lambda _: open("/nowhere/to/write", "w")
from flygate.gate.request.whiffs import whiffs_of
from flygate.gate.scoring.novelty import Novelty
print(len(whiffs_of("/a.php")), Novelty().meet("/a.php", "", 0.0))
"""
    result = run(program)
    assert result.stdout.split() == ["3", "1.0"], result.stderr


def test_of_workers_that_start_together_with_a_cold_cache_one_compiles_each_kernel(tmp_path):
    """With the smaller kernels, since all take their turns in the same way."""
    program = """
from flygate.gate.request import ids, innate
from flygate.gate.request.whiffs import whiffs_of
from flygate.gate.scoring.novelty import Novelty
from flygate.gate.site import visitors
print(len(whiffs_of("/a.php")), Novelty().meet("/a.php", "", 0.0))
"""
    with ThreadPoolExecutor(3) as pool:
        settings = {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_DEBUG_CACHE": "1"}
        results = list(pool.map(lambda _: run(program, **settings), range(3)))
    assert [result.stdout.split()[-2:] for result in results] == [["3", "1.0"]] * 3, results
    saved = re.findall("data saved to (.*)", "".join(result.stdout for result in results))
    assert len(saved) == len(set(saved)) > 5
    assert "data saved" not in run(program, **settings).stdout


def test_a_later_start_loads_every_kernel_from_the_cache():
    run(SERVES)
    result = run(SERVES, NUMBA_DEBUG_CACHE="1")
    assert result.stdout.split()[-2:] == ["lookalike", "0"], result.stderr
    assert result.stdout.count("data loaded") > 5
    assert "data saved" not in result.stdout
    assert "Cannot cache" not in result.stderr
