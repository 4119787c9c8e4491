"""Acts as a user inside a real Blender window. A scenario is a generator that yields to Blender."""

import os
import sys
import time
import traceback
from importlib import import_module

import bpy

ADD_ON = "bl_ext.user_default.meshflow"
PATIENCE = 120  # Seconds


def layer(name):
    return import_module(f"{ADD_ON}.meshflow_blender.{name}")


def view():
    window = bpy.context.window_manager.windows[0]
    area = next(area for area in window.screen.areas if area.type == "VIEW_3D")
    region = next(region for region in area.regions if region.type == "UI")
    return {"window": window, "area": area, "region": region}


def pause(seconds=0.2):
    end = time.monotonic() + seconds
    for _ in range(2):  # However slow the machine, Blender handles its events and draws.
        yield
    yield from until(lambda: time.monotonic() > end)


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "It never happened."
        yield


def open_tab():
    view()["area"].spaces.active.show_region_ui = True
    yield from pause(0.5)
    view()["region"].active_panel_category = "MeshFlow"
    view()["region"].tag_redraw()
    yield from pause()


def press(key, x=0, y=0, **modifiers):
    for value in ("PRESS", "RELEASE"):
        view()["window"].event_simulate(key, value, x=x, y=y, **modifiers)
        yield


def find_button(operator, across=0.3):
    """Moves the pointer down the sidebar until Blender says that it is on the operator."""
    region, copy = view()["region"], bpy.ops.ui.copy_python_command_button
    x = region.x + int(across * region.width)
    for y in range(region.y + region.height - 30, region.y, -16):
        view()["window"].event_simulate("MOUSEMOVE", "NOTHING", x=x, y=y)
        yield from pause(0)
        with bpy.context.temp_override(**view()):
            if copy.poll() and copy() and f".{operator}(" in bpy.context.window_manager.clipboard:
                return x, y
    raise AssertionError(f"The panel has no button for {operator}.")


def click(operator, across=0.3):
    yield from pause()
    yield from press("LEFTMOUSE", *(yield from find_button(operator, across)))


def longest_stall(steps):
    """Runs the steps, and returns the longest time for which the window took no events."""
    longest, last = 0, time.perf_counter()
    for _ in steps:
        yield
        longest, last = max(longest, time.perf_counter() - last), time.perf_counter()
    return longest


def play(scenario):
    bpy.context.preferences.view.show_splash = False
    bpy.context.preferences.view.use_save_prompt = False
    bpy.ops.preferences.addon_enable(module=ADD_ON)

    def step():
        try:
            next(scenario)
        except StopIteration:
            bpy.ops.wm.quit_blender()
            return None
        except Exception:
            traceback.print_exc()
            sys.stdout.flush()
            os._exit(1)
        return 0.005

    bpy.app.timers.register(step, first_interval=0.5, persistent=True)
