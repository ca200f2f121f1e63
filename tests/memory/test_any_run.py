"""Whatever visitors and an operator do to two gates on one memory, it stays healthy and the lessons hold."""

import random

import pytest

from tests.gate.site import BLOG, CHROME, NAMES

PAGES = ["/", "/about", "/search/tea", "/search/shell.php", "/search/backup.sql"]  # The search answers anything.
MISSING = ["/.env", "/.git/config", "/wp-login.php", "/blog/gone", "/\ud800\0é"]
CLIENTS = ["203.0.113.7", "203.0.113.8", "2001:db8::7", "198.51.100.9", ""]
AGENTS = [CHROME, "curl/8.5.0", ""]
# What a lesson is about, and a request that it decides.
SUBJECTS = {
    "path": ("/old-panel/setup.cfm", ("/old-panel/setup.cfm", CHROME, "192.0.2.1")),
    "client": ("198.51.100.0/24", ("/about", CHROME, "198.51.100.9")),
    "user_agent": ("GPTBot", ("/unknown", "GPTBot/1.2", "192.0.2.2")),
}


class TwoGates:
    """Each step takes one of them. `lessons` and `mode` are what must hold."""

    def __init__(self, start, dice):
        self.start = start
        self.dice = dice
        self.gates = [start(), start()]
        self.lessons = []  # Oldest first, each with the name of its subject.
        self.mode = "enforce"

    def visit(self, gate, client, agent, paths):
        for path in paths:
            verdict = gate.judge(path, agent, client)
            if not (verdict.denied and gate.mode == "enforce"):
                gate.observe(verdict, 404 if path in MISSING else 200, 2000 + 100 * len(path))

    def readers_come(self, gate):
        for _ in range(5):
            searches = [f"/search/{name}" for name in self.dice.sample(NAMES, 3)]
            self.visit(gate, f"192.0.2.{self.dice.randrange(100, 200)}", CHROME, BLOG + searches)

    def strangers_come(self, gate):
        """Each asks for a few paths in any order, and among them some that nobody has asked for."""
        dice = self.dice
        for _ in range(15):
            name = dice.choice(NAMES)
            wanted = [f"/search/{name}", f"/search/{name}.php", dice.choice(PAGES), *dice.sample(MISSING, 2)]
            self.visit(gate, f"2001:db8:{dice.getrandbits(16):x}::1", dice.choice(AGENTS), dice.choices(wanted, k=10))

    def someone_returns(self, gate):
        self.visit(gate, self.dice.choice(CLIENTS), self.dice.choice(AGENTS), self.dice.choices(PAGES + MISSING, k=8))

    def the_app_answers_anything(self, gate):
        dice = self.dice
        for path in dice.choices(PAGES + MISSING, k=8):
            verdict = gate.judge(path, CHROME, dice.choice(CLIENTS), dice.choice(["GET", "HEAD", "POST", "PUT"]))
            status = dice.choice([101, 200, 201, 206, 301, 304, 401, 403, 404, 429, 500])
            gate.observe(verdict, status, dice.choice([None, 0, 1000, 1 << 40]))

    def teach(self, gate):
        subject = self.dice.choice(list(SUBJECTS))
        outcome = self.dice.choice([gate.punish, gate.reward])(**{subject: SUBJECTS[subject][0]}, force=True)
        if not outcome.repeated:
            self.lessons.append((subject, outcome.lesson))

    def undo(self, gate):
        if self.lessons:
            _, lesson = self.lessons.pop(self.dice.randrange(len(self.lessons)))
            assert gate.undo(lesson.id)

    def switch_mode(self, gate):
        self.mode = self.dice.choice(["enforce", "shadow"])
        gate.switch_mode(self.mode)

    def forget(self, gate):
        gate.forget(self.dice.choice([None, CLIENTS[0]]))

    def restart(self, gate):
        gate.close()
        self.gates[self.gates.index(gate)] = self.start()

    def step(self):
        visits = [self.readers_come, self.strangers_come, self.someone_returns, self.the_app_answers_anything]
        others = [self.teach, self.teach, self.undo, self.switch_mode, self.forget, self.restart]
        self.dice.choice(2 * visits + others)(self.dice.choice(self.gates))

    def check(self):
        for gate in self.gates * 2:
            gate.sync()
        for gate in self.gates:
            health = gate.health()
            assert (health["ok"], health["mode"]) == (True, self.mode)
            assert not health["storage"].get("dropped"), "a gate has stored what it cannot read"
            assert gate.lessons() == [lesson for _, lesson in self.lessons]
            for subject, lesson in dict(self.lessons).items():
                explained = gate.explain(*SUBJECTS[subject][1])
                assert (explained["lesson"], explained["verdict"] == "deny") == (lesson.id, lesson.kind == "punish")


@pytest.mark.parametrize("seed", range(5))
def test_any_run_leaves_health_ok_and_the_lessons_in_force(worker, seed):
    run = TwoGates(worker, random.Random(seed))
    run.readers_come(run.gates[0])
    for _ in range(50):
        run.step()
        run.check()
