"""The targets of scripts/fuzz.py, each on its own seeds and dictionary, which needs no atheris."""

from importlib import import_module
from pathlib import Path


def test_every_target_passes_on_its_seeds_and_words(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "scripts")
    fuzzing = import_module("fuzzing")

    for name in fuzzing.TARGETS:
        target = fuzzing.load(name)
        assert target.seeds() and all(target.words), name
        for data in (*target.seeds(), *target.words):
            target.check(data)
