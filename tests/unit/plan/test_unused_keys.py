from dataclasses import replace

import pytest

from hpcbuild.model.facts import SiteFacts
from tests.unit.plan.test_render import RECIPES, plan


@pytest.mark.parametrize(
    ("key", "value", "users"),
    [
        ("config_settings", {"cmake.verbose": "true"}, ["pip", "extension"]),
        ("bazel_flags", ["--keep_going"], ["tensorflow", "bazel"]),
        ("extra_targets", ["//:more"], ["tensorflow", "bazel"]),
        ("system_libs", ["curl"], ["tensorflow"]),
    ],
)
@pytest.mark.parametrize("recipe", RECIPES)
def test_a_key_either_changes_the_build_or_gets_a_note(recipe, key, value, users):
    source, overrides = RECIPES[recipe]
    without = plan(source, SiteFacts(), **overrides).steps
    steps = plan(source, SiteFacts(), **overrides, **{f"build.{key}": value}).steps
    is_changed = replace(steps, notes=without.notes) != without
    is_noted = any(note.startswith(f"build.{key} has no effect") for note in steps.notes)
    assert is_changed == (recipe in users)
    assert is_noted == (recipe not in users)
