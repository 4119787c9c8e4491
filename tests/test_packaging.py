"""The wheel, the extension and the demo, each in a process of its own."""

import shutil
import tomllib
import zipfile
from pathlib import Path

import bpy
import pytest
import trimesh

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


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy, so that building leaves nothing in the checkout."""
    ignore = shutil.ignore_patterns(".*", "build", "demo", "dist", "*.egg-info", "__pycache__")
    return shutil.copytree(CHECKOUT, tmp_path_factory.mktemp("copy") / "source", ignore=ignore)


def product_files(source):
    paths = (path for name in ("engine", "meshflow_blender") for path in (source / name).rglob("*"))
    return {path.relative_to(source).as_posix() for path in paths if path.is_file()}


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


def test_the_extension_builds_installs_and_generates(source, tmp_path):
    tool = next(Path(bpy.utils.system_resource("SCRIPTS")).rglob("blender_ext.py"))
    archive = tmp_path / "meshflow.zip"
    run_python(tool, "build", "--source-dir", source, "--output-filepath", archive)
    run_python(tool, "validate", archive)
    script = f"""import sys, bpy
bpy.ops.extensions.package_install_files(
    filepath={str(archive)!r}, repo="user_default", enable_on_install=True
)
assert "bl_ext.user_default.meshflow" in bpy.context.preferences.addons
assert not {{"torch", "scipy"}} & sys.modules.keys()

sys.modules["torch"] = None  # As if it were not installed.
try:
    bpy.ops.meshflow.generate()
except RuntimeError as error:
    print("ADVICE", error)
del sys.modules["torch"]
{GENERATE}
assert not {{"meshflow_addon", "trimesh"}} & sys.modules.keys()
"""
    (tmp_path / "profile").mkdir()
    done = run_python("-c", script, cwd=tmp_path, BLENDER_USER_RESOURCES=tmp_path / "profile")
    assert "ADVICE Error: MeshFlow needs torch" in done.stdout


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
