import json

from release.signatures import PINNED, signatures

RELEASED = json.loads(PINNED.read_text())


def breaks(old, new):
    """Whether a call that suited the old parameters may fail, or mean something else, under the new."""
    placed = [parameter for parameter in old if "positional" in parameter.split()[1]]
    added = [parameter.split()[1:] for parameter in new if parameter not in old]
    needed = any(rest == ["required"] and not kind.startswith("var_") for kind, *rest in added)
    return new[: len(placed)] != placed or not set(old) <= set(new) or needed


def test_every_released_call_still_works():
    now = signatures()
    assert [name for name, old in RELEASED.items() if name not in now or breaks(old, now[name])] == []


def test_what_counts_as_a_break():
    a, b, c = "a positional_or_keyword required", "b positional_or_keyword 1", "c keyword_only 2"
    assert not breaks([a], [a, b, c])
    for new in ([b, a, c], [a, b], [a, b, "c keyword_only 3"], [a, b, c, "d keyword_only required"]):
        assert breaks([a, b, c], new)
