"""The manual's examples run, and its links lead somewhere."""

import contextlib
import inspect
import os
import re
import shlex
import subprocess
import sys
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
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "samples/README.md", ROOT / "circuits/README.md"])
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, language):
    return [
        text for kind, text in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.S | re.M) if kind in language
    ]


@each_page
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@each_page
def test_commands_and_their_options_exist(page):
    for line in re.findall(r"^(?:\$ )?flygate (.*)", "".join(blocks(page, ["", "sh", "console"])), re.M):
        command, words = typer.main.get_command(app), shlex.split(line, comments=True)
        while words and words[0] in getattr(command, "commands", ()):
            command = command.commands[words.pop(0)]
        options = {name for param in command.params for name in param.opts + param.secondary_opts}
        assert command.name, line
        assert {word for word in words if word.startswith("--")} <= options, line


def test_configurations_example_runs():
    (example,) = blocks(ROOT / "docs/configuration.md", ["python"])
    exec(example, {})


def test_configuration_lists_every_option_and_only_what_exists():
    text = (ROOT / "docs/configuration.md").read_text()

    def named_in(table):
        rows = text.partition(f"| {table} |")[2].partition("\n\n")[0]
        return set(re.findall(r"`([\w-]+)", " ".join(re.findall(r"^\| (.*?) \|", rows, re.M))))

    options = {*inspect.signature(FlyGate).parameters, *GateOptions.__annotations__}
    assert named_in("Option") == options - {"app", "gate", "gate_options"}
    assert named_in("Reason") == set(Reason)
    assert set() < named_in("Attribute") <= set(dir(Verdict))
    assert set() < named_in("Method") <= set(dir(Gate(memory=":memory:", background=False)))


def test_the_example_of_a_denial_template_works(tmp_path):
    (example,) = blocks(ROOT / "docs/denials.md", ["html"])
    (tmp_path / "page.html").write_text(example)
    app = guarded(FlyGate, contact="a@blog.example", denial_template=tmp_path / "page.html")
    assert b"Kontakt: <a" in call(app, "/.env", headers=BROWSER).body


def test_getting_started_works_as_written(tmp_path):
    need("curl")
    page, port = ROOT / "docs/getting-started.md", free_port()
    env = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", "no_proxy": "127.0.0.1"}
    env |= GUNICORN_ENV

    def shell(command):
        return subprocess.check_output(["bash", "-c", command], cwd=tmp_path, env=os.environ | env, text=True)

    shell(f"django-admin startproject mysite . && ln -s {shlex.quote(str(ROOT / 'samples'))} samples")
    for source in blocks(page, ["python"]):
        (tmp_path / source.split()[1]).write_text(source)
    steps = "".join(blocks(page, ["console"])).replace("8000", str(port))
    with contextlib.ExitStack() as server:
        for command, expected in re.findall(r"^\$ (.*)\n([^$]*)", steps, re.M):
            if exported := re.match(r"export (\w+)=", command):
                env[exported[1]] = shell(f"{command}; printf %s ${exported[1]}")
            elif "uvicorn" in command or "gunicorn" in command:
                server.close()
                server.enter_context(running(["env", *shlex.split(command)], port, env, tmp_path))
            elif command.startswith("curl"):  # A lesson takes a moment to arrive.
                wait_until(lambda command=command, expected=expected: expected.strip() in shell(command))
            else:
                assert expected.strip() in shell(command)
