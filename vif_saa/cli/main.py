"""Dispatch to a subcommand, importing only that one so that `--help` is quick."""

import argparse
import importlib
import sys
from collections.abc import Sequence
from typing import NoReturn

import vif_saa
from vif_saa.errors import InputError

# Each is a module of this package with `configure(parser)` and `run(args) -> exit code`.
COMMANDS = {
    "demo": "Run the nodes on a simulated encounter, or on two videos",
    "fuse": "Fuse two images, two folders or two videos",
    "score": "Compute the metrics of existing results",
    "study": "Compare fusion methods on a data set by segmentation (SEA) and metrics",
    "sweep": "Plot the metrics against mu, sigma and lambda",
    "replay": "Fuse and evaluate recorded bags, without ROS",
    "calibrate": "Find the registration of two cameras",
    "learn-dictionary": "Learn the convolutional filters",
    "bench": "Time this machine",
    "compile": "Compile the kernels ahead of the first run",
    "doctor": "Say what is wrong with the installation or the camera topics",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}; see {self.prog} --help\n")


def main(argv: Sequence[str] | None = None) -> int:
    """Run `vif-saa` and return its exit code."""
    words = list(sys.argv[1:] if argv is None else argv)
    parser = _Parser(prog="vif-saa", description=vif_saa.__doc__)
    parser.add_argument("--version", action="version", version=vif_saa.__version__)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, job in COMMANDS.items():
        command = commands.add_parser(name, help=job, description=job + ".")
        if words[:1] == [name]:
            module = importlib.import_module("vif_saa.cli." + name.replace("-", "_"))
            module.configure(command)
            command.set_defaults(run=module.run)
    args = parser.parse_args(words)
    try:
        return int(args.run(args))
    except (InputError, OSError) as error:
        print(f"vif-saa {args.command}: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
