"""A simulated year of 50 jobs in five zones, with random kills: python -m bench.year"""

import tempfile
from contextlib import closing
from pathlib import Path

from tests.clock import simulate
from tests.fakes.model import ScriptedModel
from tests.harness import Gateway

with (
    tempfile.TemporaryDirectory() as folder,
    ScriptedModel() as model,
    closing(Gateway(Path(folder), model)) as gateway,
):
    due = simulate(gateway, "2030-01-01T00:07+00:00", days=365, jobs=50, kills=100, seed=1)
print(f"{due} due times, each in exactly one run or skip; each run delivered once.")
