"""The gateway's log: on stderr, and in a file that is rotated."""

import json
import logging
import os
from datetime import datetime
from logging.handlers import RotatingFileHandler
from pathlib import Path

from aiohttp.http import HttpProcessingError

from mudbug.config.live import Settings
from mudbug.home import Home

MAX_BYTES = 5 * 2**20
KEPT_FILES = 4


def log_file(home: Home) -> Path:
    return home.state / "logs/mudbug.log"


class Formatter(logging.Formatter):
    def __init__(self, settings: Settings) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s")
        self._settings = settings

    def formatTime(self, record: logging.LogRecord, datefmt: str | None = None) -> str:
        return datetime.fromtimestamp(record.created, self._settings.zone).isoformat(timespec="seconds")

    def format(self, record: logging.LogRecord) -> str:
        if self._settings.config.gateway.log_format == "text":
            return super().format(record)
        entry = {"time": self.formatTime(record), "level": record.levelname, "logger": record.name}
        failure = {"exception": record.exc_text} if record.exc_text else {}
        return json.dumps({**entry, "message": record.getMessage(), **failure}, ensure_ascii=False)


def start_logging(settings: Settings) -> None:
    path = log_file(settings.home)
    path.parent.mkdir(exist_ok=True)
    rotated = RotatingFileHandler(path, maxBytes=MAX_BYTES, backupCount=KEPT_FILES, encoding="utf-8", errors="replace")
    handlers: list[logging.Handler] = (
        [rotated] if "MUDBUG_DETACHED" in os.environ else [rotated, logging.StreamHandler()]
    )
    for handler in handlers:
        handler.setFormatter(Formatter(settings))
    logging.raiseExceptions = False  # on a full disk, each line would bring a traceback
    logging.basicConfig(level=logging.WARNING, handlers=handlers)
    logging.getLogger("mudbug").setLevel(logging.INFO)
    logging.getLogger("aiohttp.server").addFilter(_is_our_fault)


def _is_our_fault(record: logging.LogRecord) -> bool:
    """Anyone can send something that is not HTTP. It gets its 400, and is worth no traceback."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))
