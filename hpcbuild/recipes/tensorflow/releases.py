"""Which release a source is. The table is `releases.toml`."""

import re
import tomllib
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from typing import Any

from packaging.specifiers import SpecifierSet

from hpcbuild.model.errors import UsageError
from hpcbuild.runner.prefixes import numbers
from hpcbuild.sources.spec import Source

_VERSION_IN = {
    "tensorflow/tf_version.bzl": r'^TF_VERSION = "(\d+)\.(\d+)',
    "tensorflow/core/public/version.h": r"TF_MAJOR_VERSION (\d+)\s+#define TF_MINOR_VERSION (\d+)",
    "tensorflow/tensorflow.bzl": r'^VERSION = "(\d+)\.(\d+)',
}


@dataclass(frozen=True)
class Release:
    name: str  # such as "2.15"
    tag: str
    bazel: str
    python: list[str]
    cuda: list[str]
    cudnn: list[str]
    proof: str
    maker: str = "upstream"  # or "nvidia"
    numpy: str = ""  # the pin that the source asks for
    cudnn_frontend: str = ""  # the tag that must be checked out beside the source
    assumption: str = ""  # why this may not be the source's own row

    @property
    def number(self) -> tuple[int, ...]:
        return numbers(self.name)

    @property
    def title(self) -> str:
        return f"NVIDIA's TensorFlow {self.name}" if self.maker == "nvidia" else f"TensorFlow {self.name}"

    def is_in(self, versions: str) -> bool:
        return within(self.name, versions)


def within(version: str, versions: str) -> bool:
    """`versions` is written as for pip: ">=2.4,<2.10". Any version is within an empty text."""
    return SpecifierSet(versions).contains(".".join(map(str, numbers(version))))


@cache
def data(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath(f"{name}.toml").read_text("utf-8"))


def releases() -> list[Release]:
    """TensorFlow's own."""
    return [Release(name, **row) for name, row in data("releases")["upstream"].items()]


def nvidia_release() -> Release:
    return Release(**data("releases")["nvidia"], maker="nvidia")


def release_of(source: Source) -> Release:
    """From the source's files; from its ref only while they are unseen."""
    known = releases()
    oldest, newest = known[0], known[-1]
    name = _in_files(source) if source.id else _in_ref(source.ref)
    if not name:
        return replace(newest, assumption=f"taking {source.label}, unseen, for TensorFlow {newest.name}")
    if name == nvidia_release().name and _is_nvidias(source):
        return _nvidia_release_of(source)
    if numbers(name) > newest.number:
        return _newer_release(name, source, newest)
    for release in known:
        if release.name == name:
            return release
    raise UsageError(
        f"hpcbuild builds TensorFlow {oldest.name} to {newest.name}, not {name}",
        found=source.label,
        fix=f"choose another release, such as --ref {oldest.tag}",
    )


def _is_nvidias(source: Source) -> bool:
    """Its version files are upstream's, unchanged."""
    return "nvidia-tensorflow" in source.files.get("README.md", "") if source.id else "+nv" in source.ref


def _nvidia_release_of(source: Source) -> Release:
    """NVIDIA made one a month, and the README of each says what it is built with."""
    release = nvidia_release()
    if not source.id:
        if source.ref[1:] == release.tag[1:]:
            return release
        assumption = f"taking {source.label}, unseen, for {release.tag}"
        return replace(release, assumption=assumption, proof="untried")
    readme = source.files["README.md"]
    found = replace(
        release,
        cuda=re.findall(r"TF_CUDA_VERSION=(\d+\.\d+)", readme)[:1] or release.cuda,
        numpy=_first(r"pip install .*\bnumpy==([\d.]+)", readme) or release.numpy,
        cudnn_frontend=_first(r"cudnn-frontend\.git -b (v[\d.]+)", readme),
    )
    return found if found == release else replace(found, proof="untried")


def _newer_release(name: str, source: Source, newest: Release) -> Release:
    rc_file, workspace = (source.files.get(file, "") for file in (".bazelrc", "WORKSPACE"))
    minors = sorted(map(int, re.findall(r"requirements_lock_3_(\d+)\.txt", workspace)))
    stated = {
        "Python": [f"3.{minor}" for minor in minors[:1] + minors[-1:]],
        "CUDA": re.findall(r'HERMETIC_CUDA_VERSION="(\d+\.\d+)', rc_file)[:1],
        "cuDNN": re.findall(r'HERMETIC_CUDNN_VERSION="(\d+\.\d+)', rc_file)[:1],
    }
    versions = ", ".join(f"{tool} {' to '.join(found)}" for tool, found in stated.items() if found)
    assumption = f"TensorFlow {name} is newer than hpcbuild; using the rules of {newest.name}"
    return replace(
        newest,
        name=name,
        python=stated["Python"] or newest.python,
        cuda=stated["CUDA"] or newest.cuda,
        cudnn=stated["cuDNN"] or newest.cudnn,
        proof="untried",
        assumption=f"{assumption}, and from its own files {versions}" if versions else assumption,
    )


def _in_files(source: Source) -> str:
    for file, pattern in _VERSION_IN.items():
        if match := re.search(pattern, source.files.get(file, ""), re.MULTILINE):
            return f"{match[1]}.{match[2]}"
    raise UsageError(
        f"cannot tell which TensorFlow {source.label} is",
        found=f"no version in {' or '.join(_VERSION_IN)}",
        fix="name TensorFlow's top folder, or set build.recipe to another recipe",
    )


def _in_ref(ref: str) -> str:
    return _first(r"^[rv]?(\d+\.\d+)", ref)


def _first(pattern: str, text: str) -> str:
    match = re.search(pattern, text)
    return match[1] if match else ""
