import json
import os
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml
from hypothesis import settings

from vpcore.hands.opening import inspect_hand
from vpflows.collector import Job, record_count
from vpstorage.store import Store
from vpstorage.workspace import Workspace

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
for variable in ("VP_WORKSPACE", "MLFLOW_TRACKING_URI", "PREFECT_API_URL"):
    os.environ.pop(variable, None)

# A background job ignores Ctrl-C, and the commands that the tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

ROOT = Path(__file__).parent.parent


def write_toy(folder, **changes):
    """The toy hand's file, with its module beside it."""
    shutil.copy(ROOT / "tests/toy/toy_hand.py", folder)
    fingers = {"red": ["x", "y"], "green": ["z"]}
    values = {"name": "toy", "gymnasium": "toy_hand:ToyHand", "simulated": True, "fingers": fingers} | changes
    path = folder / f"{values['name']}.yaml"
    path.write_text(yaml.safe_dump(values, sort_keys=False))
    return path


def fill(path, hand, episodes, steps=8, workers=1):
    opened = inspect_hand(hand)
    store = Store.for_hand(path, opened.spec)
    record_count(Job("job", opened.path, store, "tests", steps), episodes, workers)
    return store


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return result


@dataclass
class Vp:
    """The installed command, run as a user would, in a folder of its own."""

    folder: Path

    @property
    def workspace(self):
        return Workspace(self.folder / "vp-workspace")

    def start(self, *arguments, **environment):
        return subprocess.Popen(
            [Path(sys.executable).with_name("vp"), *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def call(self, *arguments, code=0, **environment):
        process = self.start(*arguments, **environment)
        out, err = process.communicate()
        assert process.returncode == code, err
        assert "Traceback" not in err
        return out, err

    def json(self, *arguments, **environment):
        return json.loads(self.call(*arguments, "--json", **environment)[0])

    def refusal(self, *arguments):
        """The one message of a command that stops before any long work."""
        out, err = self.call(*arguments, code=2)
        assert out == ""
        (message,) = (line for line in err.splitlines() if "banner" not in line)
        return message

    def runs(self):
        tracker = self.workspace.tracker
        return [] if tracker.is_new else tracker.client.search_runs([tracker.experiment_id])


@pytest.fixture
def vp(tmp_path):
    return Vp(tmp_path)


@pytest.fixture
def toy(tmp_path):
    return write_toy(tmp_path)


@pytest.fixture(scope="session")
def toy_store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toy")
    return fill(folder / "store", write_toy(folder), 40)


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """A reduced `vp run` on the bundled hand, with every Python process's connections noted."""
    vp = Vp(tmp_path_factory.mktemp("demo"))
    spy = {"PYTHONPATH": str(ROOT / "tests/spy"), "CONNECTIONS": str(vp.folder / "connections")}
    result = vp.json("run", "--episodes", 100, "--goals", 12, "--set", "updates=1200", **spy)
    return vp, result
