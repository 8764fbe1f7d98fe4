"""The system's own notice of changes, for folders too large to look through before every search."""

import logging
import threading
from collections import deque
from pathlib import Path

log = logging.getLogger(__name__)

STEP_MS = 300  # how often its thread wakes


class Watcher:
    def __init__(self, folders: list[Path]) -> None:
        self.changed: deque[Path | None] = deque()  # None for anything at all
        self.working = False
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._watch, args=[folders], name="mudbug-watch", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stop.set()
        self._thread.join()

    def _watch(self, folders: list[Path]) -> None:
        import watchfiles

        logging.getLogger("watchfiles").setLevel(logging.WARNING)
        try:
            for changes in watchfiles.watch(
                *folders,
                watch_filter=None,
                debounce=STEP_MS,
                step=STEP_MS,
                rust_timeout=1000,
                yield_on_timeout=True,
                stop_event=self._stop,
                ignore_permission_denied=True,
            ):
                self.changed.extend([Path(path) for _, path in changes] if self.working else [None])
                self.working = True
        except (OSError, RuntimeError) as error:
            log.warning("The notes cannot be watched, so searches look through them first: %s", error)
        self.working = False
