"""The notes of a build: what its manifest and its later tests need to know."""

import os

from . import files
from .compiler import MACHINE
from .software import glibc
from .variables import entries
from .venv import activated, installed_pins
from .workspace import Workspace


def note_build(workspace: Workspace) -> None:
    """Replaces the notes of an earlier build, and of its test."""
    job, software, notes = workspace.job, workspace.software, workspace.stage.notes
    env = activated(workspace.venv, workspace.tool_env) if workspace.venv else workspace.tool_env
    files.remove_tree(notes.folder)
    os.makedirs(notes.folder, exist_ok=True)
    notes.write(
        "build",
        request=job.request,
        machine=MACHINE,
        glibc=glibc().rpartition(" ")[2],
        recipe=job.recipe,
        source_kind=job.source.kind,
        source_location=job.source.location,
        source_ref=job.source.ref,
        source_id=workspace.source_id,
        cc=software.compiler.cc,
        cxx=software.compiler.cxx,
        cc_kind=software.compiler.kind,
        cc_version=software.compiler.version,
        python=software.python.path,
        python_version=software.python.version,
        venv=workspace.venv,
        bazel_version=job.bazel.version,
        cuda_root=software.cuda.root,
        cuda_version=software.cuda.version,
        cudnn_root=software.cudnn.root,
        cudnn_version=software.cudnn.version,
        nccl_root=software.nccl.root,
        nccl_version=software.nccl.version,
        capabilities=",".join(workspace.capabilities.compiled),
        capabilities_from=workspace.capabilities.chosen_by,
        capabilities_wanted=",".join(workspace.capabilities.wanted),
        cuda_source=workspace.cuda_source,
        cuda_forced="yes" if workspace.cuda_forced else "",
        prebuilt=workspace.prebuilt,
        cpu_target=job.target.cpu,
        PATH=env.get("PATH", ""),
        LD_LIBRARY_PATH=env.get("LD_LIBRARY_PATH", ""),
        CPATH=env.get("CPATH", ""),
        module=entries(software.env, "LOADEDMODULES"),
        asked=job.site.modules.load,
        package=installed_pins(workspace.venv),
        flag=workspace.flags,
        variable=[f"{name}={value}" for name, value in workspace.variables.items()],
    )
    for number, text in enumerate(job.source.patches, 1):
        files.write_text(notes.path(f"patch.{number:03}"), text)
