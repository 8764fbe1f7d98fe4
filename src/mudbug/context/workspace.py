"""A workspace's first files."""

from pathlib import Path

from mudbug.files import write_new

TEMPLATES = Path(__file__).parent / "templates"
FOLDERS = ("memory", "output", "prompts", "skills")


def seed(workspace: Path) -> None:
    """Add whatever is missing. A file that is there is never touched."""
    for folder in FOLDERS:
        (workspace / folder).mkdir(parents=True, exist_ok=True)
    for template in TEMPLATES.glob("*.md"):
        write_new(workspace / template.name, template.read_bytes(), 0o644)
