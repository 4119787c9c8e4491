"""`python -m install build`, `demo` and `test`."""

import argparse
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from .checks import run_checks
from .environment import CHECKOUT, SetupError, prepare_environment
from .extension import build_extension
from .system_libraries import ensure_system_libraries


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m install", description="Sets up .venv in the checkout when it is needed."
    )
    commands = parser.add_subparsers(dest="command", required=True)
    build = commands.add_parser("build", help="make the zip that Blender installs")
    build.add_argument("-o", "--output", type=Path, default=CHECKOUT / "dist", metavar="FOLDER")
    demo = commands.add_parser("demo", help="mesh an example through Blender, and render it")
    demo.add_argument("-o", "--output", type=Path, default=CHECKOUT / "demo", metavar="FOLDER")
    commands.add_parser("test", help="run ruff, mypy and pytest")
    options = parser.parse_args()
    try:
        if options.command == "build":
            python = Path(sys.executable) if find_spec("bpy") else prepare_environment()
            print(f"Built {build_extension(python, options.output)}")
            return 0
        ensure_system_libraries()
        python = prepare_environment()
        if options.command == "demo":
            command = [str(python), "-m", "install.demo", str(options.output.resolve())]
            subprocess.run(command, cwd=CHECKOUT, check=True)
        else:
            run_checks(python)
    except (SetupError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
        print(f"error: this failed: {' '.join(map(str, error.cmd))}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
