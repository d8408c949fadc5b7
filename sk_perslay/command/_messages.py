"""What the command tells its user. Standard output is kept for results."""

import sys
from collections.abc import Iterable, Sequence

SHOWN = 5


def say(text: str) -> None:
    # A cell of the user's must not steer the terminal.
    shown = (letter if letter.isprintable() or letter == "\n" else repr(letter)[1:-1] for letter in text)
    print("".join(shown), file=sys.stderr, flush=True)


def listing(names: Iterable[object], most: int = 12) -> str:
    texts = [repr(name) for name in names]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most} more" if len(texts) > most else "")


def say_faults(title: str, faults: Sequence[tuple[str, str]], count: int) -> None:
    """Show the first of ``count`` rows, each as its place and its fault."""
    lines = [f"  {place}: {cause}" for place, cause in faults[:SHOWN]]
    say("\n".join([title, *lines, *[f"  and {count - SHOWN:,} more"] * (count > SHOWN)]))
