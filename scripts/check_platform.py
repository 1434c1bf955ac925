"""Stops `make` before pip would start compiling PyBullet, and says what to do instead."""

import importlib.util
import platform
import sys

ADVICE = """\
PyBullet has no ready-made wheel for {system} {machine} with Python {python},
and compiling it is slow or fails. Take it from conda-forge, then run make again:

    conda create -n vp -c conda-forge python=3.11 pybullet
    conda activate vp
    make demo PYTHON=python
"""


def has_wheel(system: str, machine: str, python: tuple[int, ...], libc: str) -> bool:
    return (system, machine, libc) == ("Linux", "x86_64", "glibc") and python == (3, 11)


def main() -> None:
    system, machine, python = platform.system(), platform.machine(), sys.version_info[:2]
    if python < (3, 11):
        sys.exit("Visual Posturing needs Python 3.11 or newer. Name it with: make PYTHON=python3.11")
    if has_wheel(system, machine, python, platform.libc_ver()[0]):
        return
    if not importlib.util.find_spec("pybullet"):
        sys.exit(ADVICE.format(system=system, machine=machine, python=platform.python_version()))
    if "--venv-options" in sys.argv:
        print("--system-site-packages")


if __name__ == "__main__":
    main()
