"""Set up sessrec in ./.venv if needed, then run it.

python start.py          opens the dashboard
python start.py test     runs the tests
python start.py ...      passes anything else to the `sessrec` command
"""

import ctypes
import os
import signal
import subprocess
import sys
import venv
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
OLDEST_PYTHON = (3, 11)
TESTED_TORCH = "torch==2.13.0"


def install(extras: str) -> None:
    """Install, unless this very pyproject.toml has been installed with these extras."""
    wanted = (ROOT / "pyproject.toml").read_bytes()
    stamp = ENVIRONMENT / f"installed{extras}.toml"
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print("Setting up .venv. This happens once, and takes a few minutes.", file=sys.stderr)
    if not can_import("pip"):  # A setup that was stopped may have left a Python without it.
        if sys.version_info < OLDEST_PYTHON:
            sys.exit("sessrec needs Python {}.{} or later.".format(*OLDEST_PYTHON))
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    # Keep a PyTorch that the user put there. What the tested one needs comes with the next step,
    # so that only its own absence leads to another.
    if not can_import("torch") and not pip_install("--no-deps", TESTED_TORCH):
        print(f"{TESTED_TORCH} is not to be had here. Taking another release.", file=sys.stderr)
    if not pip_install("--editable", f".{extras}"):
        sys.exit("The installation failed: see pip's message above, then run this again.")
    stamp.write_bytes(wanted)


def can_import(module: str) -> bool:
    command = [str(PYTHON), "-c", f"import {module}"]
    return PYTHON.exists() and subprocess.run(command, capture_output=True).returncode == 0


def pip_install(*arguments: str) -> bool:
    command = [str(PYTHON), "-m", "pip", "install", *arguments]
    return subprocess.call(command, cwd=ROOT, stdout=sys.stderr) == 0


def become(module: str, *arguments: str) -> NoReturn:
    """Run the module in this process's place, so that whatever ends this process ends it."""
    command = [str(PYTHON), "-m", module, *arguments]
    if os.name != "nt":
        os.execv(PYTHON, command)
    # On Windows, `execv` starts a second process and gives the prompt back.
    child = subprocess.Popen(command)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The child gets Ctrl-C too, and clears up.
    end_with_this_process(child.pid)
    sys.exit(child.wait())


def end_with_this_process(pid: int) -> None:
    """Windows ends the members of a job object as its last handle closes, and we hold that one."""
    if sys.platform == "win32":
        kernel, handle = ctypes.windll.kernel32, ctypes.c_void_p
        extended_limits, kill_on_close, spare_its_children = 9, 0x2000, 0x1000
        set_quota, terminate = 0x100, 0x1
        limits = (ctypes.c_uint32 * 36)()  # JOBOBJECT_EXTENDED_LIMIT_INFORMATION
        limits[4] = kill_on_close | spare_its_children  # LimitFlags. A training goes on.
        job = handle(kernel.CreateJobObjectW(None, None))
        kernel.SetInformationJobObject(job, extended_limits, limits, ctypes.sizeof(limits))
        kernel.AssignProcessToJobObject(
            job, handle(kernel.OpenProcess(set_quota | terminate, 0, pid))
        )


def main(arguments: list[str]) -> NoReturn:
    if arguments[:1] == ["test"]:
        install("[dev]")
        # Two files at a time, with a core each: tiny tensors gain nothing from more.
        os.environ.setdefault("OMP_NUM_THREADS", "1")
        beside = ["-n", "2", "--dist", "loadfile", "--no-loadscope-reorder"]
        os.chdir(ROOT)
        become("pytest", *beside, *arguments[1:])
    install("")
    become("sessrec", *arguments)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
