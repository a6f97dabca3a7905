"""Which meshes MuJoCo's own collision detection gets wrong. It takes the convex hull of each."""

import numpy as np
from newton import BodyFlags, GeoType, Mesh, Model, ShapeFlags


def has_concave_scenery(model: Model) -> bool:
    """Whether a mesh that does not move by itself, such as a generated terrain, differs from its hull."""
    bodies = model.shape_body.numpy()
    is_kinematic = np.append(model.body_flags.numpy() & int(BodyFlags.KINEMATIC) > 0, True)  # the world is body -1
    collides = model.shape_flags.numpy() & int(ShapeFlags.COLLIDE_SHAPES) > 0
    shapes = np.flatnonzero(collides & is_kinematic[bodies] & (model.shape_type.numpy() == int(GeoType.MESH)))
    meshes = {id(mesh): mesh for mesh in map(model.shape_source.__getitem__, shapes)}
    return not all(map(_is_convex, meshes.values()))


def _is_convex(mesh: Mesh) -> bool:
    import trimesh  # slow to load, and most tasks have no such mesh

    return trimesh.Trimesh(mesh.vertices, mesh.indices.reshape(-1, 3)).is_convex


def needs_distance_fields(model: Model) -> bool:
    """Whether some shapes are meant to touch through signed distance fields, as a nut and its bolt are."""
    has_field = any(getattr(source, "sdf", None) is not None for source in model.shape_source)
    return has_field or bool((model.shape_flags.numpy() & int(ShapeFlags.HYDROELASTIC)).any())
