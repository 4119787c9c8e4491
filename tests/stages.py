"""Inputs for the stages after recovery, made without the network. Shapes are in spacings."""

import numpy as np
import trimesh

from meshflow_addon.engine.finish.fitting import match
from meshflow_addon.engine.prepare.cloud import Cloud
from meshflow_addon.engine.surface import Surface
from meshflow_addon.engine.target import Target

from shapes import sample


def rng(seed=0):
    return np.random.default_rng(seed)


def surface_of(*meshes):
    mesh = trimesh.util.concatenate(meshes)
    return Surface(np.array(mesh.vertices), np.array(mesh.vertex_normals), np.array(mesh.faces))


def target_of(truth, noise=0.0):
    cells = int(truth.area)
    points, normals = sample(truth, 16 * cells)
    points = rng(1).normal(points, noise)
    measured = np.ones(len(points), bool)
    return Target(Cloud(points, normals, noise, measured, cells, np.zeros(3), 1.0, ()), normals)


def fitting_of(mesh, truth=None, noise=0.0):
    return match(surface_of(mesh), target_of(mesh if truth is None else truth, noise), rng())


def moved(mesh, vertices):
    return trimesh.Trimesh(vertices, mesh.faces, process=False)
