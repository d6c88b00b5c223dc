"""Package definition, for pip and for colcon."""

from glob import glob

from setuptools import find_packages, setup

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
    ],
    install_requires=[
        "jinja2>=3.0",
        "numba>=0.57",
        "numpy>=1.21",
        "onnxruntime>=1.16",
        "opencv-python-headless>=4.5.4",
        "pyyaml>=5.4",
        "rosbags>=0.10",
        "scipy>=1.8",
        "tqdm>=4.60",
    ],
    entry_points={
        "console_scripts": [
            "vif-saa = vif_saa.cli.main:main",
            "fusion_node = vif_saa.nodes.fusion:main",
            "monitor_node = vif_saa.nodes.monitor:main",
        ]
    },
)
