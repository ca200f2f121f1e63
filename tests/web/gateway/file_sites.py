"""Apps that serve all of a folder, for the gateway to wrap."""

import os

from flask import Flask
from starlette.staticfiles import StaticFiles

ROOT = os.environ["FLYGATE_TEST_ROOT"]

wsgi = Flask(__name__, static_folder=ROOT, static_url_path="")
asgi = StaticFiles(directory=ROOT)
