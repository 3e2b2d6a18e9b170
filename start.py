"""Set up sessrec in ./.venv if needed, then run it.

python start.py          opens the dashboard
python start.py test     runs the tests
python start.py ...      passes anything else to the `sessrec` command
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(extras: str) -> None:
    """Install, unless this very pyproject.toml has been installed with these extras."""
    wanted = (ROOT / "pyproject.toml").read_bytes()
    stamp = ENVIRONMENT / f"installed{extras}.toml"
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print("Setting up .venv. This happens once, and takes a few minutes.", file=sys.stderr)
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    pip = [str(PYTHON), "-m", "pip", "install"]
    # Start from the PyTorch that sessrec is tested with, but keep one that the user put there.
    steps = [] if succeeds([str(PYTHON), "-c", "import torch"]) else [["torch==2.13.0"]]
    for step in [*steps, ["--editable", f".{extras}"]]:
        if subprocess.call(pip + step, cwd=ROOT, stdout=sys.stderr):
            sys.exit("The installation failed: see pip's message above, then run this again.")
    stamp.write_bytes(wanted)


def succeeds(command: list[str]) -> bool:
    return subprocess.run(command, capture_output=True).returncode == 0


def main(arguments: list[str]) -> int:
    if arguments[:1] == ["test"]:
        install("[dev]")
        # Two files at a time, with a core each: tiny tensors gain nothing from more.
        os.environ.setdefault("OMP_NUM_THREADS", "1")
        beside = ["-n", "2", "--dist", "loadfile", "--no-loadscope-reorder"]
        return subprocess.call([PYTHON, "-m", "pytest", *beside, *arguments[1:]], cwd=ROOT)
    install("")
    return subprocess.call([PYTHON, "-m", "sessrec", *arguments])


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
