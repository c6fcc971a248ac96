"""What each kind of source needs."""

from hpcbuild.config.profile import Profile
from hpcbuild.model.errors import UsageError
from hpcbuild.recipes import bazel, extension, pip, tensorflow, tf_op
from hpcbuild.recipes.recipe import Recipe
from hpcbuild.sources.spec import Source

# The first that recognises a source builds it.
RECIPES: dict[str, Recipe] = {
    "tensorflow": tensorflow,
    "pip": pip,
    "bazel": bazel,
    "extension": extension,
    "tf-op": tf_op,
}
# The keys of [build] that only some recipes use.
_USED_BY = {
    "config_settings": ("pip", "extension"),
    "bazel_flags": ("bazel", "tensorflow"),
    "extra_targets": ("bazel", "tensorflow"),
    "system_libs": ("tensorflow",),
}


def recipe_name(profile: Profile, source: Source) -> str:
    by_target = profile.build.target and not tensorflow.recognises(source)
    name = profile.build.recipe or ("bazel" if by_target else "")
    if profile.build.against:
        return _extending(name or ("pip" if pip.recognises(source) else "tf-op"))
    name = name or next((name for name, recipe in RECIPES.items() if recipe.recognises(source)), "")
    if not name:
        raise UsageError(
            f"cannot tell how to build {source.label}",
            found="no pyproject.toml, setup.py, WORKSPACE or MODULE.bazel at its top",
            fix="name the project's top folder, or set build.recipe; for TensorFlow ops, set build.against",
        )
    return name


def unused_key_notes(profile: Profile, recipe: str) -> tuple[str, ...]:
    """Not errors, since one profile may serve many packages."""
    return tuple(
        f"build.{key} has no effect on this build: it is for {' and '.join(users)} builds"
        for key, users in _USED_BY.items()
        if getattr(profile.build, key) and recipe not in users
    )


def _extending(name: str) -> str:
    if name not in ("pip", "tf-op"):
        raise UsageError(
            f"the {name} recipe does not build against a framework",
            fix="take out build.against, or set build.recipe to pip or tf-op",
        )
    return "extension" if name == "pip" else name
