"""Ships the top-level kernels/ folder as gputune/kernels: the name `kernels` belongs to another project."""

from setuptools import find_packages, setup

setup(
    packages=[*find_packages(include=["gputune", "gputune.*"]), "gputune.kernels"],
    package_dir={"gputune": "gputune", "gputune.kernels": "kernels"},
    package_data={
        "gputune": ["py.typed"],
        "gputune.kernels": ["*.cu", "*.cuh"],
        "gputune.report": ["templates/*"],
    },
)
