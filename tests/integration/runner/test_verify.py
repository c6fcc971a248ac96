"""Notes, test requirements and verification together, with real environments and a real pip."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest

from hpcbuild.runner.errors import Problem
from hpcbuild.runner.framework import Framework
from hpcbuild.runner.job import Job, Member, Site, Source, Target, Verify
from hpcbuild.runner.limits import Limits
from hpcbuild.runner.manifest import write_manifests
from hpcbuild.runner.notes import note_build
from hpcbuild.runner.records import Artifact, Record
from hpcbuild.runner.scheduler import Scheduler
from hpcbuild.runner.supervise import Stage
from hpcbuild.runner.verify import clean_venv, download_test_requirements, verify_wheels
from hpcbuild.runner.workspace import Workspace
from tests.dependencies import archive, serving, wheel, write_files

RELEASED = Path(__file__).parents[2] / "released/format-1/work/runs/greet-go6w"
PYTHON = "/usr/bin/python3"

# It has no hook for metadata, like meson-python, and its build calls the compiler.
BACK_END = """
import os, pathlib, subprocess
def build_wheel(*_, **__):
    subprocess.run([os.environ["CC"], "--version"], check=True)
    pathlib.Path(os.environ["HOME"], "compiled").touch()
"""
BUILD_SYSTEM = '[build-system]\nrequires = []\nbuild-backend = "back_end"\nbackend-path = ["."]\n'
COMPILED_PROJECT = {"pyproject.toml": BUILD_SYSTEM, "back_end.py": BACK_END}


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    """Shared, so that the environment that lends its pip is made once."""
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def run(tmp_path, cache):
    shutil.rmtree(cache / "wheels", ignore_errors=True)
    return Run(tmp_path, cache)


class Run:
    """A run's folder. pip sees only the packages in the folder `index`."""

    def __init__(self, home, cache):
        self.home, self.folder, self.index = home, home / "run", home / "index"
        self.site = Site(cache=str(cache), python=PYTHON)
        for folder in (self.folder / "records", self.folder / "wheels", self.index):
            folder.mkdir(parents=True)
        write_files(home, {"scheduler.sh": ""})
        self.env = {"HOME": str(home), "PATH": "/usr/bin:/bin", "PIP_CONFIG_FILE": os.devnull}
        self.env |= {"PIP_INDEX_URL": self.index.as_uri()}

    def stage(self, **job):
        job = Job(**{"run": "one-abcd", "recipe": "pip", "site": self.site, **job})
        return Stage(
            str(self.folder), job, Scheduler("slurm", f"{self.home}/scheduler.sh", self.env), self.env
        )

    def scratch(self):
        folder = tempfile.mkdtemp(dir=self.home)
        Path(folder, "tmp").mkdir()
        return folder

    def workspace(self, **job):
        """On a login node."""
        return Workspace(self.stage(**job), self.scratch(), Limits(1, 1024, 0, 1))

    def build(self, code="", requires=(), files=(), tag="py3-none-any"):
        path = self.folder / f"wheels/one-1.0-{tag}.whl"
        lines = ["Metadata-Version: 2.1", "Name: one", "Version: 1.0"]
        lines += [f"Requires-Dist: {each}" for each in requires]
        with zipfile.ZipFile(path, "w") as file:
            file.writestr("one.py", code)
            file.writestr("one-1.0.dist-info/METADATA", "\n".join(lines) + "\n")
            file.writestr(
                "one-1.0.dist-info/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n"
            )
            file.writestr("one-1.0.dist-info/RECORD", "".join(f"{name},,\n" for name in ["one.py", *files]))
            for name in files:
                file.write(self.home / name, name)
        workspace = self.workspace()
        note_build(workspace)
        workspace.stage.records.write("built", artifact=str(Artifact.of(str(path))))

    def offer(self, name, sdist=None):
        file = f"{name}-1.0.tar.gz" if sdist else f"{name}-1.0-py3-none-any.whl"
        write_files(self.index, {f"{name}/index.html": f'<!DOCTYPE html><a href="{file}">{file}</a>'})
        (self.index / name / file).write_bytes(sdist or wheel(name, ""))

    def verify(self, **job):
        """Whether it passed, and each check's outcome with its reason."""
        stage = self.stage(**job)
        has_passed = verify_wheels(stage, self.scratch())
        checks = stage.records.read("checks")
        return has_passed, {name: checks.text(name) for name in checks.values if name != "time"}

    def manifest(self):
        write_manifests(str(self.folder))
        return json.loads(next(self.folder.glob("wheels/*.json")).read_text())


def keys(path):
    return list(Record(path.read_text().splitlines()).values)


def test_run_of_the_first_release_verifies_from_its_notes(run):
    shutil.copytree(RELEASED, run.folder, dirs_exist_ok=True)
    has_passed, _ = run.verify()

    released = json.loads(next(RELEASED.glob("wheels/*.json")).read_text())
    manifest = run.manifest()
    assert has_passed
    assert manifest["verification"]["checks"] == released["verification"]["checks"]
    assert manifest["runtime"] == released["runtime"]
    assert keys(run.folder / "notes/tested") == keys(RELEASED / "notes/tested")


def test_notes_have_the_released_keys_and_reach_the_manifest(run, tmp_path):
    run.build()
    write_files(
        tmp_path,
        {
            "run/notes/tested": "of an earlier wheel",
            "venv/lib/python3.11/site-packages/a-1.dist-info/RECORD": "",
        },
    )
    workspace = run.workspace(source=Source(patches=["+a\n"]), target=Target(capabilities=["7.0", "8.0"]))
    workspace.venv, workspace.source_id = f"{tmp_path}/venv", "abc"
    note_build(workspace)
    expected = [*keys(RELEASED / "notes/build"), "CPATH", "prebuilt", "request"]
    assert sorted(keys(run.folder / "notes/build")) == sorted(expected)

    workspace.flags, workspace.variables = ["-O2"], {"CFLAGS": "-march=native -DA=1", "HF_TOKEN": "hush"}
    note_build(workspace)
    manifest = run.manifest()
    assert manifest["flags"]["compile"] == ["-O2"]
    assert manifest["flags"]["environment"] == {"CFLAGS": "-march=native -DA=1", "HF_TOKEN": "<hidden>"}
    assert manifest["targets"]["compute_capabilities"] == ["7.0", "8.0"]
    assert manifest["toolchain"]["packages"] == ["a==1"]
    assert (manifest["source"]["id"], manifest["patches"][0]["text"]) == ("abc", "+a\n")
    assert manifest["runtime"] is None


def test_downloaded_requirements_let_a_wheel_verify_without_the_index(run):
    run.offer("needed")
    run.offer("tester")
    subprocess.run(["gcc", "-shared", "-x", "c", os.devnull, "-o", run.home / "libone.so"], check=True)
    run.build("import needed", requires=["needed"], files=["libone.so"])
    command = "python -c 'import tester' && ! python -c 'import pip' && test -z \"$(ls)\""
    verify = Verify(requirements=["tester"], command=command)
    download_test_requirements(run.workspace(verify=verify))
    shutil.rmtree(run.index)

    assert run.verify(verify=verify) == (
        True,
        {
            "install": "passed into an empty environment, with its requirements",
            "libraries": "passed those of 1 compiled file resolve",
            "import": "passed one",
            "command": "passed verify.command",
        },
    )
    assert run.manifest()["runtime"]["pins"] == ["needed==1.0", "tester==1.0"]
    assert not list(Path(run.site.cache).glob("wheels/*/one-*"))


def test_requirement_that_an_offline_node_lacks_leaves_checks_not_run(run):
    with serving() as server:
        stopped_index = server.url
    run.env["PIP_INDEX_URL"] = stopped_index
    run.build("import needed", requires=["needed"])
    has_passed, checks = run.verify()

    assert has_passed
    assert checks["install"].endswith("'hpcbuild verify one-abcd' fetches that first")
    assert checks["import"].startswith("not-run its requirements are not installed")
    assert run.manifest()["runtime"]["pins"] is None


def test_requirement_that_does_not_exist_fails_and_reasons_lose_their_credentials(run, capfd):
    run.build(requires=["absent"])
    has_passed, checks = run.verify(verify=Verify(command="echo http://ann:hush@proxy.invalid; exit 3"))

    log = capfd.readouterr().err
    assert not has_passed
    assert "error: [requirement-unsatisfied] check install failed: ERROR: No matching distribution" in log
    assert checks["command"] == "failed http://***@proxy.invalid (exit status 3)"
    assert "hush" not in log


def test_an_undeclared_import_fails_a_wheel_unless_its_set_may_have_that_package(run):
    run.build("import undeclared")
    assert not run.verify()[0]
    has_passed, checks = run.verify(member=Member(in_set=True))
    assert has_passed and checks["import"].startswith("not-run it needs more than it declares")


def test_wheel_for_another_python_fails(run, capfd):
    run.build(tag="cp27-cp27m-linux_x86_64")
    has_passed, checks = run.verify()
    assert (has_passed, list(checks)) == (False, ["install"])
    assert "[unsupported-wheel-tag]" in capfd.readouterr().err


def test_library_that_is_cut_short_fails_the_checks(run):
    (run.home / "libone.so").write_bytes(Path("/bin/sh").read_bytes()[:100])
    run.build(files=["libone.so"])
    has_passed, checks = run.verify()
    assert not has_passed
    assert checks["checks"].startswith("failed the checks ended early")


def test_modules_or_python_that_are_gone_fail_the_install(run):
    run.build()
    has_passed, checks = run.verify(verify=Verify(modules=["absent/1"]))
    assert (has_passed, checks) == (False, {"install": "failed the modules of modules.runtime do not load"})
    assert run.manifest()["runtime"]["modules"] == ["absent/1"]

    run.stage().notes.write("build", python="/none/python")
    assert run.verify()[1]["install"].startswith("failed /none/python does not run")


def test_extension_is_imported_after_its_framework_which_stays_as_it_is(run, tmp_path, monkeypatch):
    metadata = "Metadata-Version: 2.1\nName: frame\nVersion: 2.0\n"
    packages = {"frame/__init__.py": "", "frame-2.0.dist-info/METADATA": metadata}
    folder = write_files(tmp_path / "site-packages", packages)
    framework = Framework("frame", "frame==2.0", folders=[str(folder)])
    monkeypatch.setattr(clean_venv, "find_framework", lambda *_: framework)
    before = sorted(folder.rglob("*"))
    run.build("import sys; assert 'frame' in sys.modules", requires=["frame"])

    assert run.verify(recipe="extension", against=str(tmp_path))[0]
    runtime = run.manifest()["runtime"]
    assert (runtime["framework"], runtime["pins"]) == ("frame==2.0", [])
    assert sorted(folder.rglob("*")) == before


def test_only_a_mistake_in_the_profile_stops_the_download(run, capfd):
    run.build(requires=["absent"])
    download_test_requirements(run.workspace())
    assert "could not get all that the wheel needs" in capfd.readouterr().err

    with pytest.raises(Problem, match="pip cannot install misspelt") as raised:
        download_test_requirements(run.workspace(verify=Verify(requirements=["misspelt"])))
    assert raised.value.cause == "requirement-unsatisfied"


def test_requirement_with_no_wheel_is_not_compiled_on_a_login_node(run, capfd):
    sdist = archive({f"compiled-1.0/{name}": text for name, text in COMPILED_PROJECT.items()})
    run.offer("compiled", sdist)
    download_test_requirements(run.workspace(verify=Verify(requirements=["compiled"])))
    assert "has no wheel, and nothing is compiled on a login node" in capfd.readouterr().err
    assert not (run.home / "compiled").exists()


def workspace_with_source(run, files):
    workspace = run.workspace(attempts=1)
    workspace.venv = sys.prefix  # it has `build`, as a build's environment does
    write_files(Path(workspace.scratch, "source"), files)
    return workspace


def test_requirements_are_read_from_the_source_before_the_build(run):
    run.offer("needed")
    project = '[project]\nname = "one"\nversion = "1"\ndependencies = ["needed"]\n'
    download_test_requirements(workspace_with_source(run, {"pyproject.toml": project}))
    assert list(Path(run.site.cache).glob("wheels/*/needed-1.0-*.whl"))


def test_project_is_not_built_to_learn_its_requirements(run, capfd):
    download_test_requirements(workspace_with_source(run, COMPILED_PROJECT))
    assert "cannot tell what the wheel will require" in capfd.readouterr().err
    assert not (run.home / "compiled").exists()
