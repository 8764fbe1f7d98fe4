"""What a workspace is called in the history, the index and the database."""

import hashlib
import re
from functools import lru_cache
from pathlib import Path

from mudbug.home import Home


@lru_cache(maxsize=1024)
def workspace_name(home: Home, workspace: Path) -> str:
    """Fit for a file or a branch, and the same wherever the home, or the owner's workspace, is moved to."""
    if workspace.parent not in (home.shared / "people", home.shared / "groups"):
        return "workspace"
    path = str(workspace.relative_to(home.shared))
    return f"{re.sub(r'[^a-z0-9]+', '-', path).strip('-')[-60:]}_{hashlib.sha256(path.encode()).hexdigest()[:16]}"
