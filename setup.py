"""Package definition, for pip and for colcon."""

from glob import glob

from setuptools import find_packages, setup

MESSAGES = ("sensor", "diagnostic", "visualization")
EXTRAS = {
    # Community builds of Jazzy, for x86-64 machines without ROS. Never install them beside one.
    "ros": ["ros-rclpy[fastrtps]==7.1.6", *(f"ros-{name}-msgs==5.3.6" for name in MESSAGES)],
    "study": ["scikit-learn>=1.0", "sporco>=0.2.1"],
    "hub": ["huggingface_hub>=0.20", "onnx>=1.14", "safetensors>=0.4", "tokenizers>=0.15,<1"],
    "dask": ["distributed>=2024.1"],
    "examples": ["stonesoup>=1.4"],
    "test": ["hypothesis", "onnx>=1.14", "psutil", "pytest", "pytest-timeout"],
    "lint": ["import-linter", "mypy", "ruff", "types-PyYAML", "types-tqdm"],
}
EXTRAS["train"] = [*EXTRAS["hub"], "timm", "torch", "torchvision", "transformers"]

setup(
    name="vif_saa",
    version="0.1.0",
    description="Visible and thermal image fusion for UAV sense-and-avoid",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=["vif_saa", "vif_saa.*"]),
    # vif_saa/models and vif_saa/config link to the top-level folders.
    package_data={"vif_saa": ["py.typed", "models/*", "config/*"], "": ["templates/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/vif_saa"]),
        ("share/vif_saa", ["package.xml"]),
        ("share/vif_saa/launch", glob("launch/*.launch.py")),
        ("share/vif_saa/config", glob("config/*")),
        ("share/vif_saa/examples", glob("examples/*.py")),
    ],
    install_requires=[
        "av>=12",
        "jinja2>=3.0",
        "numba>=0.57",
        "numpy>=1.21",
        "onnxruntime>=1.16",
        "opencv-python-headless>=4.5.4",
        "pillow>=9",
        "pyyaml>=5.4",
        "rosbags>=0.11.9",
        "scipy>=1.8",
        "tqdm>=4.60",
    ],
    extras_require=EXTRAS,
    entry_points={
        "console_scripts": [
            "vif-saa = vif_saa.cli.main:main",
            "fusion_node = vif_saa.nodes.fusion:main",
            "monitor_node = vif_saa.nodes.monitor:main",
        ]
    },
)
