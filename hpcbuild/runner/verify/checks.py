"""Which checks an installed wheel, or a set of op libraries, gets."""

import json
import os
from typing import Iterator, NamedTuple, Sequence

from .. import process
from ..job import Job
from ..process import Environment
from ..python import is_conda
from ..records import Record
from ..variables import prepend
from ..venv import site_packages
from . import binaries, contents
from .gpu_checks import GpuCode, Gpus, check_gpu, check_gpu_code, check_unused_cuda_source, read_gpu_code
from .libraries import IN_SCRATCH, check_libraries, libraries_of_packages
from .outcomes import Check, Outcome, failed, not_run, passed, run_test

_CAUSES_OF_A_MISSING_REQUIREMENT = ("missing-python-package", "missing-library", "cuda-library-not-found")

_IMPORT_ARGUMENTS = "import importlib, sys; [importlib.import_module(name) for name in sys.argv[1:]]"
_PRINT_PATHS = "import json, sys; print(json.dumps([sys.base_prefix, sys.path]))"
_TORCH_MATMUL = "import torch; x = torch.eye(8, device='cuda'); assert (x @ x).sum().item() == 8"


class Subject(NamedTuple):
    """What is checked, and where."""

    job: Job
    build: Record  # the notes of the build
    artifacts: Sequence[str]
    scratch: str
    venv: str  # has the wheels
    folder: str  # an empty one, to run tests in
    env: Environment
    framework: str = ""  # "torch" or "tensorflow", for an extension or an op
    gpus: Gpus = Gpus()
    has_requirements: bool = True

    @property
    def python(self) -> str:
        return f"{self.venv}/bin/python"


def run_checks(subject: Subject) -> Iterator[Check]:
    for name, outcome in _all_checks(subject):
        # Many a project imports what only its requirements file lists, and the set imports it with all that.
        if subject.job.member.in_set and outcome.cause == "missing-python-package":
            yield name, not_run(f"it needs more than it declares, so its set imports it: {outcome.reason}")
        else:
            yield name, excused(name, outcome, subject.gpus, has_requirements=subject.has_requirements)


def excused(name: str, outcome: Outcome, gpus: Gpus, *, has_requirements: bool) -> Outcome:
    """A failure says nothing of the wheel if the node could not give it what it is known to need."""
    if outcome.cause == "no-gpu" and gpus.why_none and name != "gpu":
        return not_run(f"it needs NVIDIA's driver, and {gpus.why_none}")
    lacks_program = name == "command" and "command not found" in outcome.reason  # such as pytest
    lacks_package = outcome.cause in _CAUSES_OF_A_MISSING_REQUIREMENT and IN_SCRATCH not in outcome.reason
    if not has_requirements and (lacks_program or lacks_package):
        return not_run(f"its requirements are not installed: {outcome.reason}")
    return outcome


def _all_checks(subject: Subject) -> Iterator[Check]:
    job, packages = subject.job, site_packages(subject.venv)
    wheels = [path for path in subject.artifacts if path.endswith(".whl")]
    ops = [path for path in subject.artifacts if path.endswith(".so") and job.recipe == "tf-op"]
    installed = [name for wheel in wheels for name in contents.installed_files(wheel, packages)]
    paths = [os.path.normpath(os.path.join(packages, name)) for name in installed] + ops
    compiled = [path for path in paths if os.path.isfile(path) and binaries.machine(path)]
    code = read_gpu_code(compiled)

    if subject.build.text("prebuilt"):
        reason = f"this run compiled none of its binaries, such as {subject.build.text('prebuilt')}"
        yield "compiled", failed("prebuilt-wheel-download", reason)
    yield "libraries", _check_libraries(subject, compiled)
    yield from _gpu_checks(subject, code)
    if ops:
        yield "load", _run_tensorflow(subject, "load", *ops, shows=", ".join(map(os.path.basename, ops)))
    else:
        modules = job.verify.imports or contents.top_level_modules(installed, packages)
        yield "import", check_imports(subject, modules)
    # The tree has other wheels too, such as TensorFlow Lite's; verify.imports then names their modules.
    is_another_package = job.verify.imports and not os.path.isdir(f"{packages}/tensorflow")
    if job.recipe == "tensorflow" and not is_another_package:
        yield from _tensorflow_checks(subject, subject.gpus.why_none if code else "it has no GPU code")
    elif code and subject.framework:
        yield "gpu_matmul", check_framework_on_gpu(subject)
    if job.verify.package_test:
        yield "package", _check_package(subject)
    if job.verify.command:
        yield "command", check_command(subject)


def check_command(subject: Subject) -> Outcome:
    command = ["bash", "-e", "-o", "pipefail", "-c", subject.job.verify.command]
    return run_test(command, subject.env, subject.folder, shows="verify.command")


def _check_libraries(subject: Subject, compiled: Sequence[str]) -> Outcome:
    if not compiled:
        return passed("nothing in it is compiled")
    output = process.output_of([subject.python, "-c", _PRINT_PATHS], subject.env, cwd=subject.folder)
    base_prefix, folders = json.loads(output.rpartition("\n")[2])
    env = dict(subject.env)
    if is_conda(base_prefix):  # its Python has this as its RPATH
        prepend(env, "LD_LIBRARY_PATH", f"{base_prefix}/lib")
    packaged = libraries_of_packages(folders, subject.framework)
    return check_libraries(compiled, env, left_to_import=packaged, scratch=subject.scratch, venv=subject.venv)


def _gpu_checks(subject: Subject, code: GpuCode) -> Iterator[Check]:
    build, gpus = subject.build, subject.gpus
    if code or subject.job.verify.needs_gpu_code:
        targets = [target for target in build.text("capabilities_wanted").split(",") if target]
        yield (
            "gpu_code",
            check_gpu_code(code, targets, are_guessed=build.text("capabilities_from") == "default"),
        )
        yield "gpu", check_gpu(code, gpus, build.text("cuda_version"), subject.python, subject.env)
    elif build.text("cuda_source"):
        was_forced = bool(build.text("cuda_forced"))
        yield "gpu_code", check_unused_cuda_source(build.text("cuda_source"), gpus, was_forced=was_forced)


def check_imports(subject: Subject, modules: Sequence[str]) -> Outcome:
    if not modules:
        return not_run("it has no modules; name some in verify.imports")
    # An extension's libraries are there only once its framework has loaded them.
    names = [subject.framework, *modules] if subject.framework else modules
    command = [subject.python, "-c", _IMPORT_ARGUMENTS, *names]
    return run_test(command, subject.env, subject.folder, shows=", ".join(modules))


def _check_package(subject: Subject) -> Outcome:
    verify = subject.job.verify
    if verify.package_test_needs_gpu and subject.gpus.why_none:
        return not_run(subject.gpus.why_none)
    command = [subject.python, "-c", verify.package_test]
    return run_test(command, subject.env, subject.folder, shows="the package file's test")


def check_framework_on_gpu(subject: Subject) -> Outcome:
    if subject.gpus.why_none:
        return not_run(subject.gpus.why_none)
    if subject.framework == "tensorflow":
        return _run_tensorflow(subject, "matmul", "GPU", shows="on the GPU")
    return run_test([subject.python, "-c", _TORCH_MATMUL], subject.env, subject.folder, shows="on the GPU")


def _tensorflow_checks(subject: Subject, why_no_gpu: str) -> Iterator[Check]:
    yield "cpu_matmul", _run_tensorflow(subject, "matmul", "CPU", shows="agrees with NumPy")
    for name, shows in (
        ("matmul", "on the GPU, and agrees with the CPU"),
        ("convolution", "by cuDNN, and agrees with NumPy"),
        ("xla", "finds libdevice, and agrees with NumPy"),
    ):
        outcome = not_run(why_no_gpu) if why_no_gpu else _run_tensorflow(subject, name, "GPU", shows=shows)
        yield f"gpu_{name}", outcome
    # The wheel has no headers of the libraries in build.system_libs, such as protobuf.
    paths = {name: subject.build.text(name) for name in ("PATH", "LD_LIBRARY_PATH", "CPATH")}
    compiler = ["env", *(f"{name}={path}" for name, path in paths.items() if path), subject.build.text("cxx")]
    yield "custom_op", _run_tensorflow(subject, "custom_op", *compiler, shows="compiles, loads and runs")


def _run_tensorflow(subject: Subject, *arguments: str, shows: str) -> Outcome:
    command = [subject.python, process.program("tensorflow_checks.py"), *arguments]
    return run_test(command, subject.env, subject.folder, shows=shows, may_skip=True)
