"""The crash test, for as long as you like: python -m bench.crashes --kills 200"""

import argparse
import tempfile
from contextlib import closing
from pathlib import Path

from tests.crashes import kill_at_random
from tests.fakes.model import ScriptedModel
from tests.harness import Gateway

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--kills", type=int, default=200)
parser.add_argument("--seed", type=int, default=1)
options = parser.parse_args()
with (
    tempfile.TemporaryDirectory() as folder,
    ScriptedModel() as model,
    closing(Gateway(Path(folder), model)) as gateway,
):
    accepted, unsure = kill_at_random(gateway, model, options.kills, options.seed)
    assert model.rejections == []
print(
    f"{options.kills} kills, {accepted} messages: each answered once, in order; no effect repeated; {unsure} unknown."
)
