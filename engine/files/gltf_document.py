"""Cuts a glTF document down to the geometry that trimesh reads correctly."""

from typing import Any

from ..errors import MeshFlowError

Document = dict[str, Any]

POINTS, TRIANGLES, STRIP, FAN = 0, 4, 5, 6
LARGEST_VALUE = {5120: 127, 5121: 255, 5122: 32767, 5123: 65535}  # By component type.
UNREADABLE = {
    "KHR_draco_mesh_compression": "Draco compression",
    "EXT_meshopt_compression": "meshopt compression",
    "KHR_meshopt_compression": "meshopt compression",
}


def geometry_only(original: Document) -> tuple[Document, list[Document]]:
    """Each primitive becomes a mesh, named by its place in the list of originals."""
    if not str(original.get("asset", {}).get("version", 2)).startswith("2"):
        raise MeshFlowError("only glTF 2 can be read")
    for extension in original.get("extensionsRequired", []):
        if extension in UNREADABLE:
            raise _refusal(UNREADABLE[extension])
    if not original.get("meshes"):
        raise MeshFlowError("it has no faces or points")

    accessors: list[Document] = []
    meshes: list[Document] = []
    primitives: list[Document] = []
    groups = []  # The new meshes of each original one
    for mesh in original["meshes"]:
        start = len(meshes)
        for primitive, bare in _primitives(mesh, original, accessors):
            meshes.append({"name": str(len(meshes)), "primitives": [bare]})
            primitives.append(primitive)
        groups.append(range(start, len(meshes)))
    nodes = original.get("nodes") or [{"mesh": index} for index in range(len(groups))]
    roots = _roots(original, nodes)
    document = {"accessors": accessors, "meshes": meshes, "scenes": [{"nodes": roots}]}
    document["nodes"] = _nodes(nodes, groups, document)
    return document, primitives


def _refusal(feature: str) -> MeshFlowError:
    return MeshFlowError(f"it uses {feature}, which cannot be read. Export it without that")


def _primitives(
    mesh: Document, original: Document, accessors: list[Document]
) -> list[tuple[Document, Document]]:
    """The surfaces and points, whole and bare. Their accessors are added to `accessors`."""

    def keep(index: int) -> int:
        accessor = original["accessors"][index]
        if "sparse" in accessor or "bufferView" not in accessor:
            raise _refusal("sparse accessors")
        accessors.append(dict(accessor))
        return len(accessors) - 1

    kept = []
    for part in mesh["primitives"]:
        mode = part.get("mode", TRIANGLES)
        if mode == FAN:
            raise _refusal("triangle fans")
        if mode in (POINTS, TRIANGLES, STRIP) and "POSITION" in part["attributes"]:
            position = {"POSITION": keep(part["attributes"]["POSITION"])}
            indices = {"indices": keep(part["indices"])} if "indices" in part else {}
            kept.append((part, {"mode": mode, "attributes": position, **indices}))
    return kept


def _roots(original: Document, nodes: list[Document]) -> list[int]:
    children = [child for node in nodes for child in node.get("children", [])]
    roots = sorted(set(range(len(nodes))) - set(children))
    if original.get("scenes"):
        shown = original["scenes"][original.get("scene", 0)].get("nodes", [])
        if not set(shown) <= set(roots):
            raise MeshFlowError("its nodes do not form a tree")
        roots = shown
    if len(set(children)) < len(children):
        raise MeshFlowError("its nodes do not form a tree")
    return roots


def _nodes(nodes: list[Document], groups: list[range], document: Document) -> list[Document]:
    """Each mesh moves to a child node, which scales quantised positions back to fractions."""
    placement = "matrix", "translation", "rotation", "scale", "children"
    kept = [{key: node[key] for key in placement if key in node} for node in nodes]
    for node, parent in zip(nodes, kept.copy(), strict=True):
        if "EXT_mesh_gpu_instancing" in node.get("extensions", {}):
            raise _refusal("GPU instances")
        for mesh in groups[node["mesh"]] if "mesh" in node else ():
            (part,) = document["meshes"][mesh]["primitives"]
            position = document["accessors"][part["attributes"]["POSITION"]]
            largest = LARGEST_VALUE[position["componentType"]] if position.get("normalized") else 1
            parent["children"] = [*parent.get("children", []), len(kept)]
            kept.append({"mesh": mesh, "scale": [1 / largest] * 3})
    return kept
