"""A real Gitea, real leaks, and the scanners that go looking for them."""

import contextlib
import os
import secrets
import shutil
import sqlite3
import subprocess
import tempfile
from pathlib import Path

from flygate import Gate
from tests.servers import need, running
from tests.web.gateway.rig import ask

OWNER = "ann"
PASSWORD = "a-password-for-tests"
BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
SCANNERS = [BROWSER, "curl/8.5.0", "python-requests/2.32.3", "Go-http-client/1.1"]
PROBED_FOLDERS = ["", "/api", "/backup", "/app/config"]
PROBED_FILES = [".env", ".env.test", ".htaccess", "id_rsa", "db/schema.sql", ".git/config", "wp-login.php", "dump.sql"]

# It asks no other host for anything: no update check, avatar, mirror or migration.
GITEA_SETTINGS = """
WORK_PATH = {home}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = {url}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
DISABLE_WEBHOOKS = true
PASSWORD_HASH_ALGO = pbkdf2$1000$50
[repository]
DISABLE_MIGRATIONS = true
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[mirror]
ENABLED = false
[cron.update_checker]
ENABLED = false
[openid]
ENABLE_OPENID_SIGNIN = false
[oauth2]
ENABLED = false
[actions]
ENABLED = false
[log]
LEVEL = Warn
"""


@contextlib.contextmanager
def gitea(port, url):
    """With one user. `url` is where visitors find it."""
    command = [need("gitea")]
    with tempfile.TemporaryDirectory() as home:
        settings = Path(home, "app.ini")
        settings.write_text(GITEA_SETTINGS.format(home=home, port=port, url=url))
        if os.getuid() == 0:  # Gitea is not to be run as root.
            shutil.chown(home, "nobody")
            shutil.chown(settings, "nobody")
            command = [need("setpriv"), "--reuid=nobody", "--regid=nogroup", "--clear-groups", *command]
        command += ["--config", settings]
        env = {"HOME": home, "USER": "", "PATH": os.environ["PATH"]}
        with running([*command, "web"], port, env, home):
            user = ["--username", OWNER, "--password", PASSWORD, "--email", "ann@example.org"]
            subprocess.run([*command, "admin", "user", "create", *user], env=env, cwd=home, check=True)
            yield


def git(folder, *arguments):
    """Without the machine's own settings or proxy."""
    env = {"PATH": os.environ["PATH"], "HOME": folder, "GIT_CONFIG_NOSYSTEM": "1", "GIT_TERMINAL_PROMPT": "0"}
    identity = ["-c", "user.name=Ann", "-c", "user.email=ann@example.org"]
    subprocess.run([need("git"), *identity, *arguments], cwd=folder, env=env, check=True)


def commit_all(folder):
    git(folder, "init", "-q", "-b", "main")
    git(folder, "add", ".")
    git(folder, "commit", "-q", "-m", "Begin")


def write_key(path):
    subprocess.run([need("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-C", "ann", "-f", path], check=True)


def write_database(path):
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE users (name, password)")
        database.executemany("INSERT INTO users VALUES (?, ?)", [(n, secrets.token_hex()) for n in range(500)])


def make_noise(port):
    """Scanners at 127.0.9.x ask for secrets. Returns the statuses."""
    statuses = []
    for number, folder in enumerate(PROBED_FOLDERS * 3):
        headers = {"User-Agent": SCANNERS[number % 3 + number % 2]}
        for name in PROBED_FILES:
            statuses.append(ask(port, f"{folder}/{name}", headers, source=f"127.0.9.{number + 1}").status)
    return statuses


def exposures(memory):
    """By path."""
    with contextlib.closing(Gate(memory=memory, background=False)) as gate:
        return {each.path: each for each in gate.exposures()}
