import pytest

from hpcbuild.runner.recipes.bazel_linking import link_flags


def prefix_with(folder, *names):
    (folder / "lib").mkdir(parents=True)
    for name in names:
        (folder / "lib" / name).touch()
    return str(folder)


def libraries(flags):
    return [flag[len("--linkopt=-l") :] for flag in flags if flag.startswith("--linkopt=-l")]


def test_each_prefix_is_searched_when_linking_and_when_loading(tmp_path):
    flags = link_flags([prefix_with(tmp_path)], "")
    assert flags == [f"--linkopt=-L{tmp_path}/lib", f"--linkopt=-Wl,-rpath,{tmp_path}/lib"]


def test_a_static_grpc_is_followed_by_the_installed_libraries_that_it_needs(tmp_path):
    grpc = prefix_with(tmp_path / "grpc", "libgpr.a", "libgrpc.a", "libgrpc++.a")
    others = prefix_with(tmp_path / "others", "libcrypto.so", "libssl.so", "libpng.so")
    assert libraries(link_flags([others, grpc], "curl, grpc")) == ["grpc++", "grpc", "gpr", "ssl", "crypto"]


@pytest.mark.parametrize(
    ("names", "system_libs"),
    [(["libgrpc++.a", "libgrpc++.so"], "grpc"), (["libgrpc++.a"], "curl"), (["libssl.so"], "grpc")],
    ids=["shared", "TensorFlow's own", "the system's"],
)
def test_another_grpc_gets_nothing_added(tmp_path, names, system_libs):
    assert not libraries(link_flags([prefix_with(tmp_path, *names)], system_libs))
