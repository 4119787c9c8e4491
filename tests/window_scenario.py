"""What test_blender_window.py has Blender do."""

import os
import sys
from pathlib import Path

import bpy

sys.path.append(str(Path(__file__).parent))
if os.environ["TEST_PYTHON"] == "{}.{}".format(*sys.version_info):
    sys.path.append(os.environ["TEST_LIBRARIES"])

from window_driver import click, layer, longest_stall, open_tab, pause, play, press, until, view


def names():
    return {item.name for item in bpy.data.objects}


def run(operator, **options):
    with bpy.context.temp_override(**view()):
        operator(**options)


def add_source():
    for item in list(bpy.data.objects):
        bpy.data.objects.remove(item)
    run(bpy.ops.mesh.primitive_torus_add)
    bpy.context.view_layer.objects.active.name = "héros/01"
    bpy.context.scene.meshflow_vertices = 300
    run(bpy.ops.ed.undo_push, message="Source")


def scenario():
    worker, status = layer("worker"), layer("status")
    if not layer("libraries").is_ready():
        print("NO LIBRARIES")
        return

    def start():
        yield from click("generate")
        yield from until(lambda: worker.current and 0 < worker.current.done < 1)

    def finish():
        yield from until(lambda: worker.current is None)
        yield from pause()

    add_source()
    yield from open_tab()
    yield from start()
    task = worker.current
    yield from press("ESC")
    yield from finish()
    yield from until(task.future.done)
    assert isinstance(task.future.exception(), worker.Cancelled)
    assert (names(), status.messages) == ({"héros/01"}, [("INFO", "Cancelled")])
    print("PASSED Esc")

    run(bpy.ops.object.mode_set, mode="EDIT")
    yield from start()
    stall = yield from longest_stall(finish())
    assert names() == {"héros/01", "héros/01 MeshFlow"}
    assert 200 < int(status.figures["Vertices"]) <= 300
    print(f"PASSED Edit Mode, with a longest stall of {stall:.3f} s")

    bpy.data.objects["héros/01 MeshFlow"].meshflow_vertices = 100
    yield from click("regenerate")
    yield from until(lambda: worker.current)
    yield from finish()
    assert len(bpy.data.objects["héros/01 MeshFlow"].data.vertices) <= 100
    run(bpy.ops.ed.undo)
    assert len(bpy.data.objects["héros/01 MeshFlow"].data.vertices) > 200
    run(bpy.ops.ed.undo)
    assert names() == {"héros/01"}
    print("PASSED Regenerate and undo")

    add_source()
    yield from start()
    run(bpy.ops.object.delete)
    run(bpy.ops.ed.undo_push, message="Delete")
    run(bpy.ops.ed.undo)
    run(bpy.ops.ed.redo)
    yield from finish()
    assert names() == {"héros/01 MeshFlow"}
    print("PASSED deleting the source")

    add_source()
    yield from start()
    run(bpy.ops.object.mode_set, mode="EDIT")
    yield from until(lambda: "Object Mode" in worker.current.stage)
    assert names() == {"héros/01"}
    run(bpy.ops.object.mode_set, mode="OBJECT")
    yield from finish()
    assert "héros/01 MeshFlow" in names()
    print("PASSED waiting for Object Mode")

    add_source()
    yield from start()
    task = worker.current
    bpy.ops.wm.read_homefile(use_empty=True)
    yield from until(task.future.done)
    yield from pause()
    assert (names(), worker.current) == (set(), None)
    print("PASSED opening another file")

    add_source()
    yield from open_tab()
    yield from start()
    assert not {"triton", "torch._dynamo"} & sys.modules.keys()
    print("QUITTING mid-run", flush=True)


play(scenario())
