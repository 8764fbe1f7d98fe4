# pip install '.[bundle]' && pyinstaller deploy/desktop/mudbug-desktop.spec
import sys

from PyInstaller.utils.hooks import collect_data_files

NAME = "mudbug-desktop"
GATEWAY = ["mudbug.app", "mudbug.cli.serve"]
OPTIONAL = ["PIL", "numpy", "pytest", "setuptools", "tkinter"]  # pulled in only because they are installed

found = Analysis(
    ["start.py"],
    hiddenimports=["mudbug.cli.desktop"],
    datas=collect_data_files("mudbug", excludes=["static", "arena"]),
    excludes=GATEWAY + OPTIONAL,
)
program = EXE(PYZ(found.pure), found.scripts, exclude_binaries=True, name=NAME, console=False)
folder = COLLECT(program, found.binaries, found.datas, name=NAME)
if sys.platform == "darwin":
    BUNDLE(folder, name="Mudbug.app", bundle_identifier="dev.mudbug.desktop")
