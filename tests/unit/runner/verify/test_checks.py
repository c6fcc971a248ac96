import os
import sys

import pytest

from hpcbuild.runner.job import Job, Verify
from hpcbuild.runner.records import Record
from hpcbuild.runner.verify.checks import Subject, excused, run_checks
from hpcbuild.runner.verify.gpu_checks import Gpus
from hpcbuild.runner.verify.outcomes import failed, run_test

NO_GPU = Gpus(why_none="c1 has no GPU")


@pytest.fixture
def check(tmp_path):
    """Of a run that made no wheel, in an environment with no packages."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/python").write_text(f'#!/bin/sh\nexec "{sys.executable}" -S "$@"\n')
    (tmp_path / "bin/python").chmod(0o755)

    def run(gpus, *notes, **job):
        folder = str(tmp_path)
        subject = Subject(Job(**job), Record(notes), [], folder, folder, folder, dict(os.environ), gpus=gpus)
        return run_checks(subject)

    return run


def first(name, checks):
    return next(outcome for each, outcome in checks if each == name)


@pytest.mark.parametrize(
    ("forced", "gpus", "state"),
    [("", Gpus(), "not-run"), ("yes", NO_GPU, "not-run"), ("yes", Gpus(), "failed")],
)
def test_cuda_source_that_gave_no_gpu_code_is_reported(check, forced, gpus, state):
    outcome = first("gpu_code", check(gpus, "cuda_source=k.cu", f"cuda_forced={forced}"))
    assert outcome.state == state
    assert "k.cu" in outcome.reason
    assert list(dict(check(gpus, f"cuda_forced={forced}"))) == ["libraries", "import"]


def test_broken_driver_fails_with_its_message(check):
    gpus = Gpus(why_none="none answers", fault="version mismatch")
    outcome = first("gpu", check(gpus, recipe="tensorflow", verify=Verify(needs_gpu_code=True)))
    assert outcome[:3] == ("failed", "no-gpu", "none answers: version mismatch")


def test_tensorflow_that_was_to_have_gpu_code_fails_without_it(check):
    checks = dict(check(NO_GPU, recipe="tensorflow", verify=Verify(needs_gpu_code=True)))
    assert checks["gpu_code"].state == "failed"
    assert {checks[f"gpu_{name}"].reason for name in ("matmul", "convolution", "xla")} == {
        "it has no GPU code"
    }
    assert checks["cpu_matmul"].cause == checks["custom_op"].cause == "missing-python-package"


@pytest.mark.parametrize(
    ("notes", "expected"),
    [(["CPATH=/protobuf/include"], "env CPATH=/protobuf/include /g++"), ([], "env /g++")],
    ids=["recorded", "an older run"],
)
def test_the_op_is_compiled_with_the_headers_that_the_build_had(check, tmp_path, notes, expected):
    (tmp_path / "bin/python").write_text(f'#!/bin/sh\necho "$*" >"{tmp_path}/last-call"\n')
    first("custom_op", check(NO_GPU, "cxx=/g++", *notes, recipe="tensorflow"))
    assert (tmp_path / "last-call").read_text().endswith(f" custom_op {expected}\n")


def test_want_of_a_driver_fails_only_where_there_is_a_gpu():
    error = "ImportError: libcuda.so.1: cannot open shared object file: No such file or directory"
    outcome = run_test(["bash", "-c", f"echo '{error}'; false"], dict(os.environ), "/", shows="")
    assert excused("import", outcome, NO_GPU, has_requirements=True).state == "not-run"
    assert excused("import", outcome, Gpus(), has_requirements=True).state == "failed"


@pytest.mark.parametrize(
    ("cause", "reason", "state"),
    [
        ("missing-python-package", "No module named 'six'", "not-run"),
        ("cuda-library-not-found", "a.so needs libcudnn.so.9, which is not found", "not-run"),
        ("verification-failed", "bash: line 1: pytest: command not found", "not-run"),
        ("missing-library", "a.so needs /tmp/b.so, which goes with the job", "failed"),
        ("verification-failed", "killed by signal 11", "failed"),
        ("glibc-too-old", "", "failed"),
    ],
)
def test_absent_requirements_excuse_only_what_they_could_supply(cause, reason, state):
    assert excused("command", failed(cause, reason), Gpus(), has_requirements=False).state == state
