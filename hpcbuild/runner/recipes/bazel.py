"""A bazel target that yields a wheel, and the steps that every build with bazel has."""

import os
import shutil
from typing import List, Sequence

from .. import files, process
from ..attempts import compile_into
from ..downloads.bazel_dependencies import BazelCall, download_dependencies, restore_repositories
from ..downloads.bazel_installer import install_bazel
from ..errors import Problem
from ..modules import parse_environment
from ..script import Script, started_script
from ..workspace import Workspace
from . import bazel_cache
from .bazel_compile_job import compile_shares
from .bazel_linking import link_flags
from .bazel_outputs import collect_outputs
from .conda_bazel import runnable_bazel
from .source import unpack_source

_FEW_PROCESSES = 512


def download(workspace: Workspace) -> None:
    with started_script(workspace, "--fetch") as script:
        open_workspace(script)
        download_with_bazel(script)


def build(workspace: Workspace) -> None:
    if workspace.capabilities.compiled:
        workspace.variables["CUDA_COMPUTE_CAPABILITIES"] = ",".join(workspace.capabilities.compiled)
    with started_script(workspace) as script:
        open_workspace(script)
        compile_with_bazel(script)
    collect_outputs(events_file(workspace), workspace.wheels)
    require_wheel(workspace)


def require_wheel(workspace: Workspace) -> None:
    if not files.find(workspace.wheels, "*.whl"):
        message = f"{workspace.job.bazel.targets[0]} yields no wheel"
        raise Problem("build-failed", message, "set build.target to the target that does")


def compile_share(workspace: Workspace) -> None:
    with started_script(workspace) as script:
        open_workspace(script)
        share_with_bazel(script)


def open_workspace(script: Script) -> None:
    """The script's steps as far as having bazel."""
    workspace, job = script.workspace, script.workspace.job
    unpack_source(script)
    script.run_to("requirements")
    workspace.venv = workspace.installer.cached(workspace.cache, job.requirements)
    script.set(venv=workspace.venv)
    script.run_to("bazel")
    program = install_bazel(job.bazel, workspace.cache, workspace.tool_env, workspace.scratch)
    program, own_flags = runnable_bazel(program, workspace.scratch)
    script.set(bazel=program, startup=[*_startup(workspace), *own_flags], options=_options(workspace))
    if workspace.limits.processes < _FEW_PROCESSES:
        # No flag sizes the pool of 200 threads that reads the workspace, but with this variable it has 5.
        workspace.env["TEST_TMPDIR"] = f"{workspace.scratch}/tmp"
    workspace.flags = list(job.bazel.flags)


def download_with_bazel(script: Script) -> BazelCall:
    """The script's own call is recorded, and then repeated until a node with no network could make it."""
    workspace, stage = script.workspace, script.workspace.stage
    script.run_to("fetch")
    call = _recorded_call(script)
    # Left alone, numpy and git start a thread for each of the login node's cores.
    git = call.env.get("GIT_CONFIG_PARAMETERS", "") + " 'pack.threads=2'"
    call.env.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", GIT_CONFIG_PARAMETERS=git.strip())
    kept = f"{workspace.cache}/repositories/{_dependencies_key(workspace)}"
    stage.records.write("gathered", folder=kept)
    python = workspace.software.python.path
    download_dependencies(
        call, kept, workspace.cache, workspace.scratch, python, lambda: stage.begin("prove")
    )
    return call


def compile_with_bazel(script: Script) -> None:
    actions = _ready_to_compile(script, f"--build_event_json_file={events_file(script.workspace)}")
    compile_into(script.workspace.stage.records, actions)
    bazel_cache.repair(actions)
    script.run_to_end()


def share_with_bazel(script: Script) -> None:
    """The script's own call is recorded, and then repeated with other targets."""
    actions = _ready_to_compile(script)
    files.make_private(actions)
    compile_shares(script.workspace, _recorded_call(script), actions)


def _ready_to_compile(script: Script, *flags: str) -> str:
    """Returns the disk cache."""
    workspace = script.workspace
    script.run_to("compile")
    actions = f"{workspace.cache}/actions/{workspace.toolchain}"
    kept = workspace.stage.records.read("gathered").text("folder")
    overrides = restore_repositories(kept, workspace.scratch, workspace.source)
    script.set(actions=actions, options=[*_options(workspace), *flags, *overrides])
    return actions


def events_file(workspace: Workspace) -> str:
    return f"{workspace.scratch}/events.json"


def _startup(workspace: Workspace) -> Sequence[str]:
    """Java would start threads for every core of the host, and a login node may allow only 128."""
    limits = workspace.limits
    java = [
        f"-Xmx{limits.java_heap}m",
        "-XX:+IgnoreUnrecognizedVMOptions",
        f"-XX:ActiveProcessorCount={limits.cpus}",
        f"-XX:ParallelGCThreads={limits.cpus}",
        "-XX:CICompilerCount=2",
    ]
    return [f"--output_user_root={workspace.scratch}/bazel", *(f"--host_jvm_args={flag}" for flag in java)]


def _options(workspace: Workspace) -> List[str]:
    limits, threads = workspace.limits, max(workspace.limits.jobs, 2)
    flags = [
        f"--jobs={limits.jobs}",
        f"--loading_phase_threads={threads}",
        f"--legacy_globbing_threads={threads}",
    ]
    flags += [
        flag.format(cpus=limits.cpus, memory=limits.memory) for flag in workspace.job.bazel.resource_flags
    ]
    answers = {**workspace.job.configure.answers, **workspace.job.env}
    return flags + link_flags(workspace.software.libraries, answers.get("TF_SYSTEM_LIBS", ""))


def _recorded_call(script: Script) -> BazelCall:
    program, recorder = str(script.variables["bazel"]), f"{script.workspace.scratch}/record-call"
    shutil.copy(process.shell_file("record-call.sh"), recorder)
    os.chmod(recorder, 0o755)
    script.set(bazel=recorder)
    script.run_step()
    words = files.read_text(recorder + ".arguments").split("\0")[:-1]
    command, end_of_flags = words.index("build"), words.index("--")
    env = parse_environment(files.read_text(recorder + ".environment"))
    startup, flags, targets = words[:command], words[command + 1 : end_of_flags], words[end_of_flags + 1 :]
    return BazelCall(program, startup, flags, targets, script.workspace.source, env)


def _dependencies_key(workspace: Workspace) -> str:
    """Of all that decides what bazel downloads."""
    job = workspace.job
    request = [
        job.source.id,
        job.source.patches,
        sorted(job.env.items()),
        job.bazel.version,
        job.bazel.targets,
    ]
    rc_files = map(files.read_text, files.find(workspace.source, ".*bazelrc"))
    return files.short_hash(repr([*request, job.bazel.flags, workspace.toolchain, workspace.venv]), *rc_files)
