"""The wheel, the extension and the demo, each in a process of its own."""

import shutil
import sys
import tomllib
import zipfile

import bpy
import pytest
import trimesh
from mock_index import MockIndex, bare_python, make_wheels

from processes import CHECKOUT, run_python

GENERATE = """
bpy.ops.wm.read_homefile(use_empty=True)
bpy.ops.mesh.primitive_torus_add()
bpy.ops.meshflow.generate(vertices=100, seed=0)
assert bpy.context.active_object.name == "Torus MeshFlow"
assert 50 < len(bpy.context.active_object.data.vertices) <= 100
# Loading triton after OpenGL has started crashes Blender.
assert not {"triton", "torch._dynamo"} & sys.modules.keys()
# With torch loaded, this is enough to make an unprepared process hang at exit.
bpy.ops.export_scene.gltf(filepath="out.glb")
"""
SET_UP = """
import numpy, PIL
from bl_ext.user_default.meshflow.meshflow_blender.command import main
bpy.ops.mesh.primitive_torus_add()
try:
    bpy.ops.meshflow.generate()
except RuntimeError as error:
    print("REFUSED", str(error)[str(error).find("MeshFlow needs") :])
assert main(["install"]) == 1
assert not libraries.is_ready()

bpy.context.preferences.system.use_online_access = True
assert bpy.ops.meshflow.install_libraries(variant="CPU") == {"FINISHED"}
bpy.context.preferences.system.use_online_access = False
assert main(["install", "--variant", "cpu"]) == 0  # Only checks.
assert main(["install", "--reinstall"]) == 1
libraries.activate()
import torch
assert ".user" in torch.__file__ and ".user" not in numpy.__file__
del sys.modules["PIL"]
assert __import__("PIL").owner == "another add-on"
"""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy, so that building leaves nothing in the checkout."""
    ignore = shutil.ignore_patterns(".*", "build", "demo", "dist", "*.egg-info", "__pycache__")
    return shutil.copytree(CHECKOUT, tmp_path_factory.mktemp("copy") / "source", ignore=ignore)


def product_files(source):
    paths = (path for name in ("engine", "meshflow_blender") for path in (source / name).rglob("*"))
    files = (path for path in paths if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(source).as_posix() for path in files}


def test_the_wheel_is_whole_and_runs_outside_the_checkout(source, tmp_path):
    pip = "-m", "pip", "--disable-pip-version-check"
    run_python(*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", tmp_path, source)
    (wheel,) = tmp_path.glob("*.whl")
    packed = {name.removeprefix("meshflow_addon/") for name in zipfile.ZipFile(wheel).namelist()}
    assert product_files(source) <= packed

    site = tmp_path / "site"
    run_python(*pip, "install", "--no-deps", "--no-index", "--target", site, wheel)
    script = f"""import sys, bpy, meshflow_addon
assert meshflow_addon.__file__.startswith({str(site)!r})
meshflow_addon.register()
{GENERATE}"""
    run_python("-c", script, cwd=tmp_path, PYTHONPATH=site)
    assert list(site.glob("*/meshflow")) or list(site.glob("*/meshflow.exe"))


@pytest.fixture(scope="module")
def archive(source):
    (source / "private scan.ply").touch()
    run_python("-m", "install", "build", cwd=source)  # Runs Blender's validator too.
    (archive,) = (source / "dist").iterdir()
    return archive


def in_clean_profile(archive, folder, script):
    start = f"""import sys, time, bpy
bpy.ops.extensions.package_install_files(
    filepath={str(archive)!r}, repo="user_default", enable_on_install=False
)
start = time.thread_time()
bpy.ops.preferences.addon_enable(module="bl_ext.user_default.meshflow")
seconds_to_enable = time.thread_time() - start
assert not {{"torch", "scipy"}} & sys.modules.keys()
assert "bl_ext.user_default.meshflow.engine.paint" not in sys.modules  # It would bring NumPy.
from bl_ext.user_default.meshflow.meshflow_blender import libraries
"""
    (folder / "profile").mkdir()
    return run_python("-c", start + script, cwd=folder, BLENDER_USER_RESOURCES=folder / "profile")


def test_the_zip_holds_the_product_and_nothing_else(source, archive):
    version = tomllib.loads((source / "pyproject.toml").read_text())["project"]["version"]
    assert archive.name == f"meshflow-{version}.zip"
    needed = {name for name in product_files(source) if not name.startswith("engine/training/")}
    needed |= {"LICENSE", "__init__.py", "blender_manifest.toml", "pyproject.toml"}
    assert set(zipfile.ZipFile(archive).namelist()) == needed
    assert "engine/bundled/model.safetensors" in needed


def test_the_extension_installs_and_generates(archive, tmp_path):
    script = f"""{GENERATE}
assert not {{"meshflow_addon", "trimesh"}} & sys.modules.keys()
assert seconds_to_enable < 0.3, seconds_to_enable  # With compiling, on a busy machine
from bl_ext.user_default.meshflow.meshflow_blender.command import main
for name in "ab":
    bpy.ops.wm.ply_export(filepath=f"{{name}}.ply", export_selected_objects=True)
assert main(["generate", ".", "-o", "low", "--vertices", "30", "--jobs", "2"]) == 0
"""
    in_clean_profile(archive, tmp_path, script)


@pytest.mark.skipif(sys.platform == "win32", reason="the bare Python needs symlinks")
def test_the_extension_sets_itself_up_where_there_is_no_torch(archive, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "executable", str(bare_python(tmp_path / "bare")))
    (tmp_path / "PIL").mkdir()
    (tmp_path / "PIL" / "__init__.py").write_text("owner = 'another add-on'")
    with MockIndex(make_wheels(tmp_path / "served")) as index:
        index.only_index(monkeypatch)
        done = in_clean_profile(archive, tmp_path, SET_UP)
    assert "REFUSED MeshFlow needs PyTorch" in done.stdout
    assert "meshflow: error: Online access is off" in done.stderr
    assert index.downloads("torch") == 1


def test_the_wheel_and_the_extension_have_one_version():
    project, manifest = (
        tomllib.loads((CHECKOUT / name).read_text())
        for name in ("pyproject.toml", "blender_manifest.toml")
    )
    assert project["project"]["version"] == manifest["version"]


def test_the_demo_saves_a_mesh_and_a_picture(tmp_path):
    run_python("-m", "install.demo", tmp_path)
    duck = trimesh.load_mesh(tmp_path / "mesh.obj")
    duck.merge_vertices(merge_norm=True)
    assert 200 < len(duck.vertices) <= 300
    assert duck.volume > 1
    pixels = bpy.data.images.load(str(tmp_path / "before_after.png")).pixels[:]
    assert 0.2 < sum(pixels[3::4]) / len(pixels[3::4]) < 0.6  # The share that is not background.
