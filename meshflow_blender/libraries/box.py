"""The set-up box, in the panel and in the preferences."""

from pathlib import Path
from typing import Any

import bpy

from ...engine.errors import MeshFlowError
from ...engine.hub import format_size
from ..widgets import paragraph
from . import builds, operators, state
from .job import Job, Request, computer
from .state import Status


def draw(layout: Any) -> None:
    box, status, store = layout.box(), state.status(), state.store()
    job = operators.job
    if store is None:
        _text(box, f"{status.value} Here, pip manages them.")
        return
    if status is Status.INSTALLING and job:
        _progress(box, job)
        return
    receipt = store.receipt()
    if status is Status.READY and receipt:
        name = f"PyTorch {receipt.torch} and the other" if receipt.torch else "The"
        _text(box, f"{name} libraries are installed ({format_size(receipt.size)}).")
        if state.process.site and state.process.site.name != receipt.site:
            _text(box, Status.RESTART.value)
    elif status is Status.READY:
        _text(box, "Blender already has the libraries, so MeshFlow needs no copy of its own.")
    else:
        _text(box, status.value)
    if status is Status.RESTART:
        return
    if job and job.error:
        _text(box, job.error, alert=True)
        if store.log.exists():
            box.operator("wm.path_open", text="Open Log", icon="TEXT").filepath = str(store.log)
    elif status is Status.DAMAGED:
        _text(box, state.process.damage, alert=True)
    _offer(box, status, is_ours=receipt is not None)
    _options(layout)


def _progress(box: Any, job: Job) -> None:
    _text(box, "Installing. You can keep working.")
    stage = "Cancelling" if job.cancelled.is_set() else job.stage
    box.progress(factor=job.done, text=f"{stage}  {job.done:.0%}")
    box.operator("meshflow.cancel_install", icon="X")


def _offer(box: Any, status: Status, is_ours: bool) -> None:
    if not operators.knows_computer():
        _text(box, "Looking for a graphics card...")
        return
    choices = bpy.context.window_manager
    wheels = Path(choices.meshflow_wheels) if choices.meshflow_wheels else None
    try:
        size = Request(choices.meshflow_variant, wheels, bpy.app.online_access).describe()
    except MeshFlowError as error:
        _text(box, str(error), alert=True)
        return
    _text(box, f"{size} {builds.why_not_cuda(computer())}")
    may_start = wheels is not None or bpy.app.online_access
    if not may_start:
        _offline(box, is_urgent=status is not Status.READY)
    row = box.row()
    row.enabled, row.scale_y = may_start, 1 if status is Status.READY else 1.5
    text = state.button(Status.ABSENT if status is Status.READY and not is_ours else status)
    button = row.operator("meshflow.install_libraries", text=text, icon="IMPORT")
    button.variant, button.wheels = choices.meshflow_variant, choices.meshflow_wheels
    button.reinstall = status is Status.READY


def _offline(box: Any, is_urgent: bool) -> None:
    if bpy.app.online_access_override:
        _text(box, "Online access is off, as Blender was started with --offline-mode.", is_urgent)
    else:
        _text(box, "Online access is off. The download needs it.", is_urgent)
        box.prop(bpy.context.preferences.system, "use_online_access", text="Allow Online Access")


def _options(layout: Any) -> None:
    header, body = layout.panel("meshflow_install_options", default_closed=True)
    header.label(text="Install Options")
    if body:
        body.prop(bpy.context.window_manager, "meshflow_variant")
        body.prop(bpy.context.window_manager, "meshflow_wheels")


def _text(layout: Any, text: str, alert: bool = False) -> None:
    column = layout.column()
    column.alert = alert
    paragraph(column, bpy.context, text, "NONE")
