"""The model-labelled sentences. `python -m tests.arena.labelled` prints the parser's accuracy on each set."""

from pathlib import Path

from mudbug.arena import parse


def misreadings(name):
    """The sentences whose intent or depth is read wrongly, and how many there are in all."""
    wrong, total = [], 0
    for line in (Path(__file__).parent / f"sentences-{name}.txt").read_text("utf-8").splitlines()[1:]:
        if line.startswith("["):
            label = line
            continue
        total += 1
        reading = parse(line)
        if (found := f"[{reading.intent} {reading.depth}]") != label:
            wrong.append((line, label, found))
    return wrong, total


if __name__ == "__main__":
    for name in ("tuning", "held-out"):
        wrong, total = misreadings(name)
        print(f"{name}: {total - len(wrong)} of {total} ({1 - len(wrong) / total:.1%})")
