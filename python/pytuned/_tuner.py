"""The tuner command of an installed package."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    """Becomes the program that lies beside this file. That has no Python, so it is told where NVIDIA's packages are."""
    if Path(sys.prefix, "conda-meta").is_dir():
        os.environ["CONDA_PREFIX"] = sys.prefix
    folders = [str(folder) for root in sys.path if root for folder in sorted(Path(root).glob("nvidia/*/lib"))]
    if search_path := os.pathsep.join(filter(None, [os.environ.get("LD_LIBRARY_PATH"), *folders])):
        os.environ["LD_LIBRARY_PATH"] = search_path
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(Path(__file__).with_name("tuner"), ["tuner", *sys.argv[1:]])
