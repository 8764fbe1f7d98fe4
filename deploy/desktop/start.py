"""The bundle's entry point: `mudbug desktop`, and nothing else."""

import os
import sys

from mudbug.cli.main import main

# The loader has read it by now. A browser or a gateway that we start must find the system's libraries, not ours.
if sys.platform == "linux":
    os.environ.pop("LD_LIBRARY_PATH", None)
    if original := os.environ.pop("LD_LIBRARY_PATH_ORIG", None):
        os.environ["LD_LIBRARY_PATH"] = original

sys.argv.insert(1, "desktop")
main()
