"""The flags with which bazel links against software.libraries."""

from typing import List, Sequence

from .. import files

# TensorFlow's rule for an installed grpc links only the first. An archive does not name what it needs.
_STATIC_GRPC = ("grpc++", "grpc", "gpr", "address_sorting", "cares", "ssl", "crypto", "z")


def link_flags(prefixes: Sequence[str], system_libs: str) -> List[str]:
    """`system_libs` is TensorFlow's TF_SYSTEM_LIBS, or empty."""
    folders = [folder for prefix in prefixes for folder in files.find(prefix, "lib64", "lib")]
    # A compiler built as a cross compiler, as conda's are, ignores LIBRARY_PATH.
    options = [option for folder in folders for option in (f"-L{folder}", f"-Wl,-rpath,{folder}")]
    if "grpc" in system_libs.replace(",", " ").split() and _library("grpc++", folders).endswith(".a"):
        options += [f"-l{name}" for name in _STATIC_GRPC if _library(name, folders)]
    return [f"--linkopt={option}" for option in options]


def _library(name: str, folders: Sequence[str]) -> str:
    """The file that the linker would take."""
    found = (files.find_first(folder, f"lib{name}.so", f"lib{name}.a") for folder in folders)
    return next(filter(None, found), "")
