import runpy

import pytest

from conftest import ROOT


@pytest.mark.parametrize(("system", "machine"), [("Darwin", "arm64"), ("Linux", "aarch64")])
def test_without_a_pybullet_wheel_make_says_what_to_do(monkeypatch, system, machine):
    monkeypatch.setattr("platform.system", lambda: system)
    monkeypatch.setattr("platform.machine", lambda: machine)
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(SystemExit, match="conda create"):
        runpy.run_path(str(ROOT / "scripts/check_platform.py"), run_name="__main__")
