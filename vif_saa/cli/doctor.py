"""`vif-saa doctor`: check the installation and the live camera topics, and print each fix."""

import argparse
import importlib
import importlib.util
from collections.abc import Iterator

from vif_saa.cli.flags import add_settings, given_settings
from vif_saa.errors import InputError
from vif_saa.nodes.transport import SEGMENT_BYTES, free_shared_memory
from vif_saa.pipeline import topics
from vif_saa.settings.pipeline import PipelineSettings

Finding = tuple[bool, str]

# The name to import, and the name to install.
LIBRARIES = {
    "numpy": "numpy",
    "numba": "numba",
    "cv2": "opencv-python-headless",
    "scipy": "scipy",
    "onnxruntime": "onnxruntime",
    "yaml": "pyyaml",
    "rosbags": "rosbags",
    "av": "av",
    "jinja2": "jinja2",
    "tqdm": "tqdm",
}
PROCESSES = 5  # that need shared memory: two cameras, two nodes and a consumer


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--visible", default=topics.VISIBLE_IMAGE, metavar="TOPIC", help="(default: %(default)s)")
    add("--infrared", default=topics.INFRARED_IMAGE, metavar="TOPIC", help="(default: %(default)s)")
    add("--params-file", metavar="YAML", help="The fusion node's parameter file")
    add_settings(parser, PipelineSettings, ["calibration"])
    add("--seconds", type=float, default=3.0, help="How long to listen (default: 3)")
    add("--no-topics", action="store_true", help="Check the installation only")


def run(args: argparse.Namespace) -> int:
    if not 0 < args.seconds <= 600:
        raise InputError(f"--seconds is {args.seconds:g}; it must be above 0 and at most 600")
    problems = 0
    for well, text in _findings(args):
        print(f"{'ok     ' if well else 'PROBLEM'}  {text}", flush=True)
        problems += not well
    return 1 if problems else 0


def _findings(args: argparse.Namespace) -> Iterator[Finding]:
    libraries = list(_libraries())
    yield from libraries
    if not all(well for well, _ in libraries):
        return
    settings = _settings(args)
    yield from _installation(settings)
    if not importlib.util.find_spec("rclpy"):
        yield True, "no ROS 2: for the nodes, source its setup or pip install 'vif_saa[ros]'"
        return
    if (free := free_shared_memory()) < PROCESSES * SEGMENT_BYTES:
        fix = "run `fastdds shm clean`, or give Docker --ipc=host or --shm-size=512m"
        yield False, f"/dev/shm has {free >> 20} MB free, too little for images; {fix}"
    if not args.no_topics:
        from vif_saa.nodes.checkup import check_topics

        names = {"visible": args.visible, "infrared": args.infrared}
        yield from check_topics(names, settings, args.seconds)


def _settings(args: argparse.Namespace) -> PipelineSettings:
    from vif_saa.settings.files import read_parameters

    values = {}
    if args.params_file:
        values = read_parameters(args.params_file, "fusion", PipelineSettings)
    return PipelineSettings().updated(values | given_settings(args, PipelineSettings))


def _libraries() -> Iterator[Finding]:
    found = []
    for module, package in LIBRARIES.items():
        try:
            version = getattr(importlib.import_module(module), "__version__", "")
            found.append(f"{module} {version}".strip())
        except Exception as error:  # a library built for another NumPy raises anything
            cause = " ".join(str(error).split())
            yield False, f"{module} does not load ({cause}); run: pip install {package}"
    yield True, ", ".join(found)


def _installation(settings: PipelineSettings) -> Iterator[Finding]:
    from vif_saa.jit import cache_folder
    from vif_saa.pipeline.pipeline import Pipeline
    from vif_saa.quality.segmenter import Segmenter

    Pipeline(settings).warm_up()
    if any(cache_folder().glob("*/*.nbc")):
        yield True, f"the kernels are compiled, in {cache_folder()}"
    else:
        fix = "set VIF_SAA_CACHE to a writable folder and run `vif-saa compile`"
        yield False, f"{cache_folder()} cannot be written, so every start compiles; {fix}"
    try:
        yield True, f"the segmenter loads, with {len(Segmenter.load().classes)} classes"
    except InputError as error:
        yield False, str(error)
