"""The visible shapes of the first environment, as triangle meshes."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import numpy as np
import trimesh
from pxr import Usd, UsdGeom, UsdPhysics

Color = tuple[float, ...]
_TO_AXIS = {"X": (np.pi / 2, (0, 1, 0)), "Y": (np.pi / 2, (1, 0, 0)), "Z": (0, (0, 0, 1))}


def meshes_by_body(root: Usd.Prim) -> dict[tuple[str, Color], trimesh.Trimesh]:
    """Meshes by rigid body's path and colour, in that body's frame. Fixed scenery has the path "", in ``root``'s."""
    parts, transforms = defaultdict(list), UsdGeom.XformCache()
    for prim in Usd.PrimRange(root, Usd.TraverseInstanceProxies()):
        shape = UsdGeom.Gprim(prim)
        if not shape or shape.ComputePurpose() == "guide" or shape.ComputeVisibility() == "invisible":
            continue
        if (mesh := _mesh(prim)) is None:
            continue
        body = prim
        while body != root and not body.HasAPI(UsdPhysics.RigidBodyAPI):
            body = body.GetParent()
        frame = transforms.GetLocalToWorldTransform(body).RemoveScaleShear()
        mesh.apply_transform(np.array(transforms.GetLocalToWorldTransform(prim) * frame.GetInverse()).T)
        color = tuple((shape.GetDisplayColorAttr().Get() or [(0.7, 0.7, 0.7)])[0])
        parts["" if body == root else str(body.GetPath()), color].append(mesh)
    return {key: trimesh.util.concatenate(meshes) for key, meshes in parts.items()}


def _mesh(prim: Usd.Prim) -> trimesh.Trimesh | None:
    def get(name: str) -> Any:
        return prim.GetAttribute(name).Get()

    kind = prim.GetTypeName()
    if kind == "Cube":
        return trimesh.creation.box([get("size")] * 3)
    if kind == "Sphere":
        return trimesh.creation.icosphere(2, get("radius"))
    if kind in ("Cylinder", "Capsule"):
        create = trimesh.creation.cylinder if kind == "Cylinder" else trimesh.creation.capsule
        turn = trimesh.transformations.rotation_matrix(*_TO_AXIS[str(get("axis"))])
        return create(radius=get("radius"), height=get("height"), transform=turn)
    if kind == "Mesh":
        polygons = np.split(np.array(get("faceVertexIndices")), np.cumsum(np.array(get("faceVertexCounts")))[:-1])
        return trimesh.Trimesh(np.array(get("points")), trimesh.geometry.triangulate_quads(polygons), process=False)
    return None
