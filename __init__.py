"""MeshFlow: low-poly meshes from point clouds and dense meshes.

The imports are inside the functions so that `engine` can be used without Blender.
"""


def register() -> None:
    from .meshflow_blender import registration

    registration.register()


def unregister() -> None:
    from .meshflow_blender import registration

    registration.unregister()
