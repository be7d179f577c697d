"""Makes .venv, and installs SEAL into it at the versions in constraints.txt. It is quick when nothing has changed.

It needs only the standard library. It installs with pip, unless the variable UV names the uv program.
"""

# So that an older Python gets as far as the sentence about its version.
from __future__ import annotations

import argparse
import ast
import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = PROGRAMS / ("python.exe" if os.name == "nt" else "python")
PINS = ["--constraint", "constraints.txt"]
CPU_INDEX = "https://download.pytorch.org/whl/cpu"
FOR_TESTS = {"dev", "benchmarks"}
WITH_TORCH = {"models", "images", *FOR_TESTS}
# An upgrade of the system's Python can leave .venv with a new version, which has no folder for packages there.
VENV_CHECK = """import os, site, sys
assert sys.version_info >= (3, 11) and os.path.samefile(sys.prefix, sys.argv[1])
assert os.path.isdir(site.getsitepackages()[0])"""
PATIENCE = "After downloading, pip takes a minute or two to unpack."
NO_TORCH = """PyTorch could not be installed, for the reason that pip gives above. Usually either its index cannot be \
reached, or it has no build for this system and Python, as on Intel Macs and macOS 13."""
WITHOUT_MODELS = """SEAL is installed without PyTorch, so it cannot run Hugging Face models. It works with your own \
predictions and with its linear model. The next run of this script tries PyTorch again. See docs/installing.md."""


def say(message: str) -> None:
    print(f"\n==> {message}", file=sys.stderr, flush=True)


def succeeds(*command: str | Path, quietly: bool = False) -> bool:
    try:
        return subprocess.run(command, cwd=ROOT, capture_output=quietly).returncode == 0
    except OSError:
        return False


def packages() -> list[Path]:
    folder = "Lib/site-packages" if os.name == "nt" else "lib/python*/site-packages"
    return list(VENV.glob(f"{folder}/*.dist-info"))


def make_venv() -> None:
    """It never empties the folder, whose packages may be somebody's own."""
    if VENV.is_file() or any(VENV.rglob("*-info")):
        sys.exit(
            f"{VENV} cannot be used: its Python is gone, is older than 3.11, or is not the one that it was made with. "
            "Move it away or delete it, and run this again."
        )
    say("Making the virtual environment .venv")
    forget_installs()
    # venv would keep the links that an interrupted run made to another Python.
    for link in filter(Path.is_symlink, PROGRAMS.glob("python*")):
        link.unlink()
    venv.create(VENV.resolve(), symlinks=os.name != "nt")


def is_pinned(package: Path) -> bool:
    name = package.name.partition("-")[0].lower().replace(".", "_")
    pins = (ROOT / "constraints.txt").read_text("utf-8").lower().replace("-", "_").replace(".", "_")
    return name in ("pip", "seal_platform") or f"\n{name}==" in f"\n{pins}"


def prepare_venv() -> None:
    """Make it, or mend what an interrupted run left. One that works keeps its packages."""
    # `activate` is the last thing that venv writes. conda's environments have none.
    is_made = (PROGRAMS / "activate").exists() or bool(packages())
    if not (is_made and succeeds(PYTHON, "-I", "-c", VENV_CHECK, VENV, quietly=True)):
        make_venv()
    for package in packages():
        # pip writes it once all of a package's files are in place. Without its record, a package is installed again.
        if not (package / "INSTALLER").exists() and is_pinned(package):
            forget_installs()
            shutil.rmtree(package)
    if not any(package.name.startswith("pip-") for package in packages()):
        say("Adding pip to .venv")
        if not succeeds(PYTHON, "-m", "ensurepip", "--default-pip"):
            sys.exit("This Python cannot install pip. On Debian and Ubuntu, run: sudo apt install python3-venv")


def pip_sources(python: Path) -> dict[str, str]:
    """The indexes and links that pip has been given, in its files or its variables."""
    listed = subprocess.check_output([python, "-m", "pip", "config", "list"], text=True)
    settings = dict(line.split("=", 1) for line in listed.splitlines() if "=" in line)
    return {
        name: ast.literal_eval(settings[f"{section}.{name}"])
        for section in ("global", "install", ":env:")
        for name in ("index-url", "extra-index-url", "find-links", "no-index")
        if f"{section}.{name}" in settings
    }


def installer(python: Path, sources: dict[str, str]) -> list[str | Path]:
    """The start of a command that installs into that Python's environment."""
    if not (uv := os.environ.get("UV")):
        return [python, "-m", "pip", "install", "--disable-pip-version-check"]
    # uv reads none of pip's settings, and a folder of wheels may be where the CPU build of torch lies.
    links = [f"--find-links={link}" for link in sources.get("find-links", "").split()]
    index = [f"--default-index={url}" for url in sources.get("index-url", "").split()]
    return [uv, "pip", "install", "--python", python, *links, *index]


def install_torch(sources: dict[str, str]) -> bool:
    """Alone and first, so that the right build is there when the other packages ask for it."""
    options = ["--no-deps", "--only-binary=:all:", *PINS, "torch"]
    # On Linux, PyPI's torch brings gigabytes of CUDA libraries.
    if sys.platform == "linux" and not any(sources.values()) and not succeeds("nvidia-smi", "-L", quietly=True):
        say(f"Installing PyTorch's CPU build, since this machine has no NVIDIA GPU. {PATIENCE}")
        return succeeds(PYTHON, "-m", "pip", "install", "--disable-pip-version-check", "-i", CPU_INDEX, *options)
    say(f"Installing PyTorch. {PATIENCE}")
    return succeeds(*installer(PYTHON, sources), *options)


def requirements_digest() -> str:
    """The folder counts too, since an install points into it."""
    files = [(ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt")]
    return hashlib.sha256(b"".join([bytes(ROOT), *files])).hexdigest()[:12]


def stamp(extras: set[str]) -> Path:
    """A file that exists once these extras are installed."""
    return VENV / f"installed-{'+'.join(sorted(extras)) or 'base'}-{requirements_digest()}"


def forget_installs(but: str | None = None) -> None:
    for earlier in VENV.glob("installed-*"):
        if earlier.name.rpartition("-")[2] != but:
            earlier.unlink()


def install_seal(extras: set[str], sources: dict[str, str]) -> None:
    say(f"Installing SEAL and its libraries. {PATIENCE}")
    command = [*installer(PYTHON, sources), "--editable", f".[{','.join(sorted(extras))}]" if extras else "."]
    if extras & WITH_TORCH:
        is_installed = succeeds(*command, *PINS)
    elif not (is_installed := succeeds(*command, "--only-binary=:all:", *PINS)):
        # Where the pinned torch has no build, the pinned numpy or cryptography often has none either.
        say("Trying again without the pinned versions, in case they have no build for this system")
        is_installed = succeeds(*command, "--only-binary=:all:")
    if not is_installed:
        sys.exit("The install failed, for the reason above. Run this again to carry on from there.")
    stamp(extras).touch()


def install(extras: set[str]) -> None:
    prepare_venv()
    if stamp(extras).exists():
        return
    forget_installs(but=requirements_digest())
    sources = pip_sources(PYTHON)
    # A failure is never remembered, since pip reports a lost network just as it does a missing build.
    lacks_torch = bool(extras & WITH_TORCH) and not install_torch(sources)
    if lacks_torch and extras & FOR_TESTS:
        sys.exit(f"{NO_TORCH} The tests need it.")
    if lacks_torch:
        say(f"{NO_TORCH} Going on without it.")
        extras = extras - WITH_TORCH
    if not stamp(extras).exists():
        install_seal(extras, sources)
    say(WITHOUT_MODELS if lacks_torch else f"SEAL is installed. Its command is {(PROGRAMS / 'seal').relative_to(ROOT)}")


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("SEAL needs Python 3.11 or later.")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("extras", nargs="?", default="models", help="such as models,postgres, or base for none")
    extras = set(parser.parse_args().extras.replace(",", " ").split()) - {"base"}
    if unknown := extras - (known := known_extras()):
        parser.error(f"there is no extra {', '.join(sorted(unknown))}. Choose from: base, {', '.join(sorted(known))}")
    try:
        install(extras)
    except KeyboardInterrupt:
        say("Interrupted. Run this again to carry on from there.")
        sys.exit(130)


def known_extras() -> set[str]:
    # Imported here, since an older Python lacks it.
    import tomllib

    return set(tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"])


if __name__ == "__main__":
    main()
