import itertools
import re
from dataclasses import replace
from pathlib import Path

import pytest

from hpcbuild.config.load import load_profile
from hpcbuild.model.errors import UsageError
from hpcbuild.model.facts import SiteFacts
from hpcbuild.recipes import tensorflow
from hpcbuild.recipes.tensorflow.releases import data, nvidia_release, releases
from hpcbuild.sources.spec import parse_source

NAMES = [release.name for release in releases()]


def profile(**settings):
    overrides = {key.replace("__", "."): value for key, value in settings.items()}
    return load_profile("local", {"resources.gpus": 1, **overrides})


def at(name):
    return parse_source("tensorflow", f"r{name}")


def seen(files, ref="main"):
    return replace(parse_source("tensorflow", ref), id="0" * 40, files=files)


def site(python="3.11.2", gcc="12.2.0", cuda="12.2", cudnn="8.9.7", nccl="2.26.2", kind="gcc"):
    versions = {"python_version": python, "cuda_version": cuda, "cudnn_version": cudnn, "nccl_version": nccl}
    return SiteFacts(probed=True, cc_kind=kind, cc_version=gcc, **versions)


MYCLUSTER = site("3.7.12", "7.3.0", "9.2", "7.6.5", "2.5.6")


def steps(name, facts=None, **settings):
    return tensorflow.steps(profile(**settings), at(name), facts or site())


def answers(steps):
    return steps.configure.answers


def judged(name, facts, **settings):
    findings = tensorflow.findings(profile(**settings), at(name), facts)
    return [(finding.cause, finding.severity.value) for finding in findings]


# ---- Which release


@pytest.mark.parametrize(
    ("file", "text", "name"),
    [
        (
            "tensorflow/core/public/version.h",
            "#define TF_MAJOR_VERSION 1\n#define TF_MINOR_VERSION 12",
            "1.12",
        ),
        ("tensorflow/tensorflow.bzl", '# Comment\nVERSION = "2.19.1"\n', "2.19"),
        ("tensorflow/tf_version.bzl", 'TF_VERSION = "2.21.0"\n', "2.21"),
    ],
)
def test_the_sources_files_beat_its_ref(file, text, name):
    assert tensorflow.release_of(seen({file: text}, ref="r2.4")).name == name


@pytest.mark.parametrize(("ref", "name"), [("r1.14", "1.14"), ("v2.10.1", "2.10"), ("v2.1.0-rc2", "2.1")])
def test_an_unseen_source_is_known_by_its_ref(ref, name):
    assert tensorflow.release_of(parse_source("tensorflow", ref)).name == name


def test_an_unseen_branch_is_taken_for_the_newest_and_that_is_said():
    notes = tensorflow.steps(profile(), parse_source("tensorflow", "master"), SiteFacts()).notes
    assert notes[0].endswith(f"unseen, for TensorFlow {NAMES[-1]}")


def test_a_later_release_gets_the_newest_rules_and_no_claim_of_proof():
    later = steps("3.0")
    assert answers(later) == answers(steps(NAMES[-1]))
    assert "newer than hpcbuild" in later.notes[0]
    assert later.notes[1] == "about TensorFlow 3.0: hpcbuild's recipe has never been tried on it"


def test_a_later_release_is_judged_by_its_own_files():
    files = {
        "tensorflow/tf_version.bzl": 'TF_VERSION = "2.99.0"',
        ".bazelversion": "8.1.0",
        ".bazelrc": 'common:a --repo_env=HERMETIC_CUDA_VERSION="13.1.1"\n'
        'common:a --repo_env=HERMETIC_CUDNN_VERSION="9.20.0"\n',
        "WORKSPACE": '["//:requirements_lock_3_11.txt", "//:requirements_lock_3_15.txt"]',
    }
    facts = site("3.15.0", cuda="13.1", cudnn="9.20.0")
    found = tensorflow.steps(profile(), seen(files), facts)
    assert found.notes[0].endswith("from its own files Python 3.11 to 3.15, CUDA 13.1, cuDNN 9.20")
    assert found.bazel.version == "8.1.0"
    assert tensorflow.findings(profile(), seen(files), facts) == []
    assert len(tensorflow.findings(profile(), seen(files), site("3.10.4"))) == 3


@pytest.mark.parametrize("name", ["0.12", "1.2", "1.11"])
def test_an_older_release_is_refused(name):
    with pytest.raises(UsageError, match=f"builds TensorFlow 1.12 to .*, not {name}"):
        steps(name)


def test_a_source_with_no_version_is_refused():
    with pytest.raises(UsageError, match="cannot tell which TensorFlow"):
        tensorflow.release_of(seen({"tensorflow/tensorflow.bzl": ""}))


def test_submit_is_told_how_well_the_release_is_proven():
    assert steps("2.15").notes[0].endswith("has never built its wheel")
    assert steps("2.19").notes[0].endswith("has never been run on it")


# ---- What it is told


def test_bazel_is_the_profiles_else_the_sources_else_the_tables():
    source = seen({"tensorflow/tensorflow.bzl": 'VERSION = "2.15.0"', ".bazelversion": "6.2.0\n# NOTE"})
    assert steps("1.14").bazel.version == "0.24.1"
    assert tensorflow.steps(profile(), source, site()).bazel.version == "6.2.0"
    assert tensorflow.steps(profile(bazel__version="6.5.0"), source, site()).bazel.version == "6.5.0"


@pytest.mark.parametrize(
    ("name", "variable"),
    [
        ("1.13", "CUDA_TOOLKIT_PATH"),
        ("1.14", "TF_CUDA_PATHS"),
        ("2.17", "TF_CUDA_PATHS"),
        ("2.18", "LOCAL_CUDA_PATH"),
    ],
)
def test_each_era_is_given_cuda_in_its_own_way_alone(name, variable):
    assert answers(steps(name)).keys() & {"CUDA_TOOLKIT_PATH", "TF_CUDA_PATHS", "LOCAL_CUDA_PATH"} == {
        variable
    }


@pytest.mark.parametrize(("name", "target"), [("2.16", "build_pip_package"), ("2.17", "wheel")])
def test_a_script_packs_the_wheel_until_bazel_does(name, target):
    found = steps(name, build__extra_targets=["//tensorflow:libtensorflow.so"])
    assert found.bazel.targets == (
        f"//tensorflow/tools/pip_package:{target}",
        "//tensorflow:libtensorflow.so",
    )
    assert bool(found.values["package_script"]) == found.configure.has_package_script == (target != "wheel")


@pytest.mark.parametrize("name", NAMES)
def test_every_combination_is_whole(name):
    for gpus, kind, nccl in itertools.product((0, 1), ("gcc", "clang"), ("", "2.26.2")):
        found = steps(name, site(kind=kind, nccl=nccl), resources__gpus=gpus)
        told = answers(found)
        assert told["TF_NEED_CUDA"] == str(gpus)
        assert found.required_roots == ("cuda", "cudnn", "nccl")[: gpus * (3 if nccl else 2)]
        assert set(found.configure.recorded) <= told.keys()
        assert set(re.findall(r"\$([A-Z_]+)", " ".join(found.bazel.flags))) <= told.keys()
        packages = [pin.partition("==")[0] for pin in found.requirements]
        assert len(packages) == len(set(packages))
        assert ("patchelf" in packages) == (NAMES.index(name) >= NAMES.index("2.13"))


def test_clang_replaces_gcc_and_keeps_our_capabilities():
    found = steps("2.15", site(kind="clang"))
    assert (answers(found)["TF_CUDA_CLANG"], "GCC_HOST_COMPILER_PATH" in answers(found)) == ("1", False)
    assert any("COMPUTE_CAPABILITIES" in flag for flag in found.bazel.flags)


def test_build_env_can_turn_cuda_on_or_off_and_decline_the_local_nccl():
    assert steps("2.15", build__env={"TF_NEED_CUDA": "0"}).required_roots == ()
    assert "cuda" in steps("2.15", resources__gpus=0, build__env={"TF_NEED_CUDA": "1"}).required_roots
    assert "nccl" not in steps("2.15", build__env={"TF_NCCL_VERSION": ""}).required_roots


def test_a_dry_run_takes_nccl_and_clang_from_the_profile():
    told = answers(
        steps("2.15", SiteFacts(), modules__load="NCCL/2.18", software__compiler="/llvm/bin/clang")
    )
    assert {"TF_NCCL_VERSION", "CLANG_CUDA_COMPILER_PATH"} <= told.keys()


def test_a_requirement_replaces_the_pin_on_its_package():
    requirements = steps(
        "1.14", build__requirements=["keras_applications>=1.0.6", "numpy==1.18.5"]
    ).requirements
    assert [one for one in requirements if re.match("numpy|keras.app", one, re.IGNORECASE)] == list(
        requirements[-2:]
    )


@pytest.mark.parametrize(
    ("python", "pin"), [("3.6.15", "setuptools==59.6.0"), ("3.7.12", "setuptools==59.8.0")]
)
def test_a_pin_may_depend_on_the_python(python, pin):
    assert [one for one in steps("1.14", site(python)).requirements if "setuptools" in one] == [pin]


def test_needed_files_follow_the_release():
    old, new = (steps(name).configure.needed_files for name in ("2.3", "2.15"))
    assert set(new) - set(old) == {"cuda/lib/libcublasLt.so", "cuda/bin/nvprune", "cuda/include/nvml.h"}
    assert steps("2.15", resources__gpus=0).configure.needed_files == ()


def test_old_wheels_are_kept_from_todays_packages():
    assert {"protobuf<3.21", "numpy<1.19", "h5py<3"} <= set(steps("1.14").runtime_pins)
    assert steps("2.21").runtime_pins == ()


def test_a_misspelt_trait_would_not_go_unnoticed():
    entries = [*data("settings")["setting"], *data("limits")["limit"]]
    traits = {trait for entry in entries for trait in entry.get("when", ())}
    assert traits == {"cuda", "cpu", "gcc", "clang", "nccl", "no-nccl", "upstream", "nvidia"}


def test_a_hermetic_wheel_loads_nccl_only_if_the_site_has_it():
    loads = "--repo_env=TF_NCCL_USE_STUB=1"
    assert loads in steps("2.18", site(nccl="2.26.2")).bazel.flags
    assert loads not in steps("2.18", site(nccl="")).bazel.flags


def test_a_wheel_gets_the_releases_own_version_where_bazel_would_call_it_selfbuilt():
    assert "--repo_env=ML_WHEEL_TYPE=release" in steps("2.20").bazel.flags
    assert "--repo_env=ML_WHEEL_TYPE=release" not in steps("2.18").bazel.flags


@pytest.mark.parametrize(
    ("cuda", "told"), [("11.8", "11.8"), ("12.1", "12.1.1"), ("12.3", "12.3.2"), ("12.5", "$cuda_version.0")]
)
def test_without_nccl_cuda_is_named_as_in_the_list_of_nccl_downloads(cuda, told):
    assert answers(steps("2.18", site(cuda=cuda, nccl="")))["HERMETIC_CUDA_VERSION"] == told


@pytest.mark.parametrize("name", [".bazelrc", "third_party/xla/.bazelrc"])
@pytest.mark.parametrize("package", ["common", "cc_toolchain/config"])
def test_the_switch_for_the_sites_compiler_is_given_where_the_tree_has_it(package, name):
    def flags(rc_file):
        source = seen({"tensorflow/tf_version.bzl": 'TF_VERSION = "2.21.0"', name: rc_file})
        return set(tensorflow.steps(profile(), source, site()).bazel.flags)

    switch = f"--@rules_ml_toolchain//{package}:enable_hermetic_cc=False"
    assert flags(f"common:clang_local {switch}\n") - flags("common -c opt\n") == {switch}


# ---- NVIDIA's fork


def fork(readme="TF_CUDA_VERSION=12.1\npip install numpy==1.22.2 wheel\ncudnn-frontend.git -b v0.7.3"):
    return seen(
        {"tensorflow/tensorflow.bzl": 'VERSION = "1.15.5"', "README.md": f"nvidia-tensorflow\n{readme}"}
    )


def test_the_fork_is_known_by_its_name_its_tag_or_its_readme():
    named = parse_source("nvidia-tensorflow")
    assert (named.location, named.ref) == ("https://github.com/NVIDIA/tensorflow.git", nvidia_release().tag)
    assert parse_source("nvidia-tensorflow==1.15.5+nv22.12").ref == "v1.15.5+nv22.12"
    assert tensorflow.recognises(named)
    assert tensorflow.release_of(named) == tensorflow.release_of(fork()) == nvidia_release()
    assert (
        tensorflow.release_of(seen({"tensorflow/tensorflow.bzl": 'VERSION = "1.15.5"'})).maker == "upstream"
    )
    with pytest.raises(UsageError, match="needs one exact version"):
        parse_source("nvidia-tensorflow>=1.15")


def test_the_fork_fits_what_upstream_refuses_and_has_limits_of_its_own():
    def causes(facts):
        return [found.cause for found in tensorflow.findings(ampere, fork(), facts)]

    ampere, facts = profile(target__compute_capabilities="8.0"), site("3.8.18", "9.4.0", "12.4")
    assert causes(facts) == []
    assert causes(replace(facts, python_version="3.7.9", cudnn_version="9.3.0", cuda_version="13.0")) == [
        "python-version",
        "cuda-version",
        "cudnn-mismatch",
    ]


def test_the_tools_that_1_15_marks_py2_get_no_configuration_of_their_own():
    flags = {"--noincompatible_py3_is_default", "--noincompatible_py2_outputs_are_suffixed"}
    assert flags <= set(tensorflow.steps(profile(), fork(), site("3.8.18")).bazel.flags)
    assert flags <= set(steps("1.15").bazel.flags)
    assert not flags & set(steps("2.15").bazel.flags)


def test_the_forks_readme_says_what_it_is_built_with():
    older = fork("TF_CUDA_VERSION=11.4\npip install numpy==1.17.3 wheel\ncudnn-frontend.git -b v0.5")
    found = tensorflow.steps(profile(), older, site("3.8.18"))
    assert [pin for pin in (*found.requirements, *found.runtime_pins) if "numpy" in pin] == ["numpy==1.17.3"]
    assert (found.name, found.configure.checkout.ref) == ("tf-1.15-nv", "v0.5")
    assert found.notes == ("about NVIDIA's TensorFlow 1.15: hpcbuild's recipe has never been tried on it",)
    assert not tensorflow.steps(profile(), fork(""), site()).configure.checkout.name


@pytest.mark.parametrize("name", ["1.12", "1.13", "1.14", "1.15"])
def test_tensorflow_1_on_a_gpu_that_it_cannot_drive_points_to_the_fork(name):
    def remedies(facts, capability):
        found = tensorflow.findings(profile(target__compute_capabilities=capability), at(name), facts)
        return ["nvidia-tensorflow" in each.remedy for each in found if each.severity.value == "error"]

    fitting = replace(MYCLUSTER, python_version="3.6.15")
    assert remedies(fitting, "7.0") == []
    assert remedies(fitting, "8.0") == [True]
    assert remedies(site("3.11.2"), "7.0") == [False, True, True]


def test_submit_says_that_the_forks_wheel_has_not_run_on_a_gpu():
    (note,) = tensorflow.steps(profile(), fork(), site("3.8.18")).notes
    assert note.endswith("has made a CUDA wheel of it, which works on the CPU but has never run on a GPU")


def test_the_forks_other_tags_do_not_share_its_proof():
    same_cuda = fork("TF_CUDA_VERSION=12.1\ncudnn-frontend.git -b v0.7.2")
    for source in (same_cuda, parse_source("nvidia-tensorflow==1.15.5+nv22.12")):
        assert (
            tensorflow.steps(profile(), source, site("3.8.18")).notes[-1].endswith("never been tried on it")
        )


def test_the_manual_lists_each_release_with_its_bazel_and_its_proof():
    manual = (Path(__file__).parents[3] / "docs/tensorflow.md").read_text()
    rows = re.findall(r"^\| (?:NVIDIA's )?([\d.]+) \| ([\d.]+) \|.*\| ([\w ]+) \|$", manual, re.MULTILINE)
    assert rows == [
        (release.name, release.bazel, release.proof) for release in [*releases(), nvidia_release()]
    ]
