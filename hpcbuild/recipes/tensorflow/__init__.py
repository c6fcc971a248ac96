"""TensorFlow. Its version rules are the TOML files beside this one."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from packaging.markers import Marker
from packaging.utils import canonicalize_name

from hpcbuild.config.profile import Profile
from hpcbuild.model.facts import SiteFacts
from hpcbuild.model.shell import Interpolated
from hpcbuild.recipes import bazel
from hpcbuild.recipes.recipe import Steps
from hpcbuild.recipes.tensorflow.fit import findings, newest_that_fits
from hpcbuild.recipes.tensorflow.releases import Release, release_of
from hpcbuild.recipes.tensorflow.settings import Settings, settings_for, traits_of, uses_cuda
from hpcbuild.runner.job import Bazel, Configure
from hpcbuild.runner.job import Source as Checkout
from hpcbuild.sources.spec import NVIDIA_TENSORFLOW, RC_FILES, TENSORFLOW, Kind, Source

__all__ = [
    "findings",
    "newest_that_fits",
    "recognises",
    "release_of",
    "steps",
    "uses_cuda",
]

_CUDNN_FRONTEND = "https://github.com/NVIDIA/cudnn-frontend.git"

_PROOFS = {
    "built for CUDA": "has made a CUDA wheel of it, which works on the CPU but has never run on a GPU",
    "built for CPU": "has made a working wheel of it for the CPU, and has configured it for CUDA",
    "compiled": "has compiled one of its GPU kernels, but has never built its wheel",
    "configured": "has passed its configure, but has never built its wheel",
    "read": "follows its source and documentation, but has never been run on it",
    "untried": "has never been tried on it",
}


def recognises(source: Source) -> bool:
    return source.location in (TENSORFLOW, NVIDIA_TENSORFLOW) or "tensorflow/tensorflow.bzl" in source.files


def steps(profile: Profile, source: Source, site: SiteFacts) -> Steps:
    release, cuda = release_of(source), uses_cuda(profile)
    settings = _settings(profile, source, site, cuda=cuda)
    version = bazel.chosen_version(profile, site, bazel.asked_version(source) or release.bazel)
    steps = Steps(
        name=f"tf-{release.name}-nv" if release.maker == "nvidia" else f"tf-{release.name}",
        template="tensorflow",
        values=_script_values(profile, version, settings),
        requirements=_overridden(_for_python(settings.pins, site.python_version), profile.build.requirements),
        required_roots=tuple(root for root in ("cuda", "cudnn", "nccl") if _names(settings, root)),
        library_folder=settings.library_folder,
        runtime_pins=settings.runtime,
        bazel=_bazel(profile, version, settings),
        configure=_configure(profile, release, settings),
        notes=_notes(release),
    )
    if not (cuda and profile.software.nodes_only):
        return steps
    for_cpu = replace(profile, build=replace(profile.build, env={**profile.build.env, "TF_NEED_CUDA": "0"}))
    without = _settings(profile, source, site, cuda=False)
    values = {**_script_values(for_cpu, version, without), "env": for_cpu.build.env}
    return replace(steps, download_values=values, cpu_configure=_configure(for_cpu, release, without))


def _settings(profile: Profile, source: Source, facts: SiteFacts, *, cuda: bool) -> Settings:
    """The table's, with what the source says of itself."""
    release = release_of(source)
    settings = settings_for(release, traits_of(profile, facts, cuda=cuda), facts.cuda_version)
    rc_text = "\n".join(source.files.get(name, "") for name in RC_FILES)
    found = (re.search(pattern, rc_text) for pattern in settings.rc_flags)
    return replace(
        settings,
        flags=(*settings.flags, *(match[0] for match in found if match)),
        pins=(f"numpy=={release.numpy}", *settings.pins) if release.numpy else settings.pins,
    )


def _bazel(profile: Profile, version: str, settings: Settings) -> Bazel:
    flags = tuple(map(Interpolated, settings.flags))
    return bazel.settings(profile, version, profile.build.target or settings.target, flags)


def _answers(profile: Profile, settings: Settings) -> dict[str, str]:
    """Those that build.env does not give."""
    # -march=native, the default of old releases, would tune the wheel for whichever node compiled it.
    tuning = "$cpu_flag " if profile.target.cpu else ""
    ours = {**settings.answers, "CC_OPT_FLAGS": f"{tuning}-Wno-sign-compare"}
    answers: dict[str, str] = {name: Interpolated(value) for name, value in ours.items()}
    if profile.build.system_libs:
        answers["TF_SYSTEM_LIBS"] = ",".join(profile.build.system_libs)
    return {name: value for name, value in answers.items() if name not in profile.build.env}


def _configure(profile: Profile, release: Release, settings: Settings) -> Configure:
    answers = _answers(profile, settings)
    return Configure(
        answers={
            name: value if isinstance(value, Interpolated) else value.replace("$", "$$")
            for name, value in answers.items()
        },
        recorded=settings.recorded,
        needed_files=settings.files,
        gpu_archives=tuple(f"@{name}//:all" for name in settings.gpu_archives),
        has_package_script=bool(settings.package_script and not profile.build.target),
        checkout=_cudnn_frontend(release.cudnn_frontend) if release.cudnn_frontend else Checkout(),
    )


def _cudnn_frontend(tag: str) -> Checkout:
    return Checkout(Kind.GIT.value, "cudnn-frontend", f"{_CUDNN_FRONTEND} at {tag}", _CUDNN_FRONTEND, tag)


def _script_values(profile: Profile, version: str, settings: Settings) -> dict[str, object]:
    answers = _answers(profile, settings)
    edits = [list(map(Interpolated, edit)) for edit in settings.edits]
    return {
        **bazel.script_values(profile, _bazel(profile, version, settings)),
        "answers": answers,
        "edits": edits,
        "named": set(re.findall(r"\$(\w+)", repr([answers, edits]))),  # of the script's variables
        "takes_defaults": settings.takes_defaults,
        "uses_system_libs": "TF_SYSTEM_LIBS" in {**answers, **profile.build.env},
        "package_script": "" if profile.build.target else settings.package_script,
        "imports": profile.verify.imports or ["tensorflow"],
    }


def _names(settings: Settings, root: str) -> bool:
    return any(file.startswith(f"{root}/") for file in settings.files)


def _for_python(pins: tuple[str, ...], version: str) -> Iterator[str]:
    """Where the version is unknown, the markers are left for pip."""
    for pin in pins:
        bare, _, marker = pin.partition("; ")
        if not (marker and version):
            yield pin
        elif Marker(marker).evaluate({"python_version": ".".join(version.split(".")[:2])}):
            yield bare


def _overridden(pins: Iterable[str], requirements: tuple[str, ...]) -> tuple[str, ...]:
    """The user's word on a package replaces ours; pip would refuse the two together."""
    theirs = set(map(_package, requirements))
    return (*(pin for pin in pins if _package(pin) not in theirs), *requirements)


def _package(requirement: str) -> str:
    return canonicalize_name(re.split(r"[^\w.-]", requirement.strip())[0])


def _notes(release: Release) -> tuple[str, ...]:
    proof = f"about {release.title}: hpcbuild's recipe {_PROOFS[release.proof]}"
    return (release.assumption, proof) if release.assumption else (proof,)
