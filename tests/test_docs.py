"""The manual's examples run, and its links lead somewhere."""

import contextlib
import inspect
import os
import re
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import typer

from flygate import FlyGate, Gate, Verdict
from flygate.cli.main import app
from flygate.gate import Reason
from flygate.gate.options import GateOptions
from tests.servers import free_port, need, running, wait_until
from tests.web.apps import GUNICORN_ENV
from tests.web.calls import BROWSER, call, guarded

ROOT = Path(__file__).parent.parent
MANUAL = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [*sorted(ROOT.glob("*.md")), *MANUAL, ROOT / "samples/README.md", ROOT / "circuits/README.md"]
COMMANDS = typer.main.get_command(app)
LEAKY_APP = """
from starlette.staticfiles import StaticFiles
from flygate import FlyGate
app = FlyGate(StaticFiles(directory="."))
"""
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, language):
    found = re.findall(r"^ *```(\w*)\n(.*?)^ *```", page.read_text(), re.S | re.M)
    return [textwrap.dedent(text) for kind, text in found if kind in language]


def shows(output, expected):
    """A line of three dots stands for lines that are left out."""
    return all(part.strip() in output for part in expected.split("...\n"))


class Terminal:
    """A folder with the sample, in which a page's commands are typed. A new server ends the last one."""

    def __init__(self, folder, stack):
        self.folder = folder
        self.server = stack
        self.port = free_port()
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        self.env = {"PATH": path, "no_proxy": "127.0.0.1", "FLYGATE_MEMORY": "", **GUNICORN_ENV}
        (folder / "samples").symlink_to(ROOT / "samples")

    def run(self, command):
        return subprocess.check_output(["bash", "-c", command], cwd=self.folder, env=os.environ | self.env, text=True)

    def serve(self, command):
        self.server.close()
        self.server.enter_context(running(["env", *shlex.split(command)], self.port, self.env, self.folder))

    def wait_for(self, command, expected):
        wait_until(lambda: shows(self.run(command), expected))

    def follow(self, page):
        steps = "".join(blocks(page, ["console"])).replace("8000", str(self.port))
        assert steps
        for command, expected in re.findall(r"^\$ (.*)\n([^$]*)", steps, re.M):
            if exported := re.match(r"export (\w+)=", command):
                self.env[exported[1]] = self.run(f"{command}; printf %s ${exported[1]}")
            elif "uvicorn" in command or "gunicorn" in command:
                self.serve(command)
            elif command.startswith(("curl", "flygate decisions")):  # Workers sync a moment later.
                self.wait_for(command, expected)
            else:
                output = self.run(command)
                assert shows(output, expected), output


@pytest.fixture
def terminal(tmp_path):
    with contextlib.ExitStack() as stack:
        yield Terminal(tmp_path, stack)


@each_page
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@each_page
def test_commands_and_their_options_exist(page):
    in_blocks = re.findall(r"^(?:\$ )?flygate (.*)", "".join(blocks(page, ["", "sh", "console"])), re.M)
    in_text = re.findall(r"`flygate (?!\w+ 1`)([a-z][^`]*)`", page.read_text())  # But no file's format line.
    for line in in_blocks + in_text:
        command = COMMANDS
        words = shlex.split(line, comments=True)
        while words and words[0] in getattr(command, "commands", ()):
            command = command.commands[words.pop(0)]
        options = {name for param in command.params for name in param.opts + param.secondary_opts}
        assert command.name, line
        assert {word for word in words if word.startswith("--")} <= options, line


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page for page in MANUAL if f"]({page.relative_to(ROOT)})" not in readme] == []


def test_configurations_example_runs():
    (example,) = blocks(ROOT / "docs/reference/configuration.md", ["python"])
    exec(example, {})


def test_configuration_lists_every_option_and_only_what_exists():
    text = (ROOT / "docs/reference/configuration.md").read_text()

    def named_in(table):
        rows = text.partition(f"| {table} |")[2].partition("\n\n")[0]
        return set(re.findall(r"`([\w-]+)", " ".join(re.findall(r"^\| (.*?) \|", rows, re.M))))

    options = {*inspect.signature(FlyGate).parameters, *GateOptions.__annotations__}
    assert named_in("Option") == options - {"app", "gate", "gate_options"}
    assert named_in("Reason") == set(Reason)
    assert set() < named_in("Attribute") <= set(dir(Verdict))
    assert set() < named_in("Method") <= set(dir(Gate(memory=":memory:", background=False)))


def test_the_example_of_a_denial_template_works(tmp_path):
    (example,) = blocks(ROOT / "docs/reference/denials.md", ["html"])
    (tmp_path / "page.html").write_text(example)
    app = guarded(FlyGate, contact="a@blog.example", denial_template=tmp_path / "page.html")
    assert b"Kontakt: <a" in call(app, "/.env", headers=BROWSER).body


def test_the_readme_shows_what_its_command_prints(terminal):
    readme = ROOT / "README.md"
    command = blocks(readme, ["sh"])[0].rpartition(".venv/bin/")[2]
    (shown,) = blocks(readme, ["text"])
    assert terminal.run(command).startswith(shown)


def test_try_it_works_as_written(terminal):
    terminal.follow(ROOT / "docs/try-it.md")
    assert "/backup.sql" in (terminal.folder / "report.html").read_text()


def test_mount_it_works_as_written(terminal):
    need("curl")
    page = ROOT / "docs/mount-it.md"
    terminal.run("django-admin startproject mysite .")
    for source in blocks(page, ["python"]):
        (terminal.folder / source.split()[1]).write_text(source)
    terminal.follow(page)


def test_a_leak_is_found_and_settled_as_written(terminal):
    need("curl")
    (terminal.folder / ".env").write_text("DB_HOST=db\nDB_PASSWORD=q7Vt2mXw9LpR\n")
    (terminal.folder / "leaky.py").write_text(LEAKY_APP)
    terminal.serve(f"uvicorn leaky:app --port {terminal.port}")
    ask = f"curl -s http://127.0.0.1:{terminal.port}/.env"
    assert "Forbidden" in terminal.run(ask)
    terminal.wait_for("flygate exposures", "/.env")
    terminal.follow(ROOT / "docs/leak-found.md")
    terminal.wait_for(ask, "DB_PASSWORD")  # The page ends by making it public.
