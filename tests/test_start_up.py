import os
import subprocess
import sys

KERNELS = """
import gc, numba
def compiled():
    return sum(len(each.signatures) for each in gc.get_objects() if type(each) is numba.core.registry.CPUDispatcher)
"""


def run(program, **env):
    return subprocess.run([sys.executable, "-c", program], env=os.environ | env, capture_output=True, text=True)


def test_the_middleware_loads_no_lab_and_no_command_line_library():
    program = "import sys; from flygate import FlyGate; FlyGate(None, memory=':memory:'); print(*sys.modules)"
    loaded = set(run(program).stdout.split())
    assert "flygate.gate.gate" in loaded
    assert not loaded & {"pyarrow", "typer", "rich", "sklearn", "pydantic", "flygate.lab", "flygate.logs"}


def test_help_loads_no_numba():
    result = run("import sys, flygate.cli.main; print(*sys.modules)")
    assert "typer" in result.stdout
    assert not {"numba", "numpy", "pyarrow"} & set(result.stdout.split())


def test_it_starts_with_nowhere_to_cache_and_compiles_nothing_later():
    program = f"""{KERNELS}
numba.core.caching._CacheLocator.ensure_cache_path = lambda _: open("/nowhere/to/write", "w")
from flygate import Gate
gate = Gate(memory=":memory:")
at_start = compiled()
gate.punish("/old-panel/setup.cfm")
for number, path in enumerate(["/", "/a/b", "/a/c", "/x.sql", "/y.sql", "/z.sql", "/w.sql", "/x/old-panel/setup.cfm"]):
    gate.observe(verdict := gate.judge(path, "robot", str(number)), 404 if "." in path else 200)
    gate.sync()
gate.explain("/a/b.sql")
from flygate.brain.bank import smell
print(verdict.reason, at_start > 0, compiled() - at_start, smell.stats.cache_path)
"""
    result = run(program)
    assert result.stdout.split() == ["lookalike", "True", "0", "None"], result.stderr
