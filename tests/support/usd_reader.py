"""Reads skins with usd-core's UsdSkel, which shares no code with Osteo or with Blender's exporter.

It runs as a script, because usd-core cannot share a process with the USD that Blender has.
"""

import pickle
import sys
from pathlib import Path

import numpy as np
from pxr import Ar, Usd, UsdGeom, UsdShade, UsdSkel, Vt


def skins(path, seconds):
    """Yields a dict for each skinned mesh. Points are in world space, in metres and with Y up."""
    stage, cache = Usd.Stage.Open(path), UsdSkel.Cache()
    to_y_up = np.eye(3) * UsdGeom.GetStageMetersPerUnit(stage)
    if UsdGeom.GetStageUpAxis(stage) == "Z":
        to_y_up = to_y_up[:, [0, 2, 1]] * [1, 1, -1]
    codes = [time * stage.GetTimeCodesPerSecond() for time in seconds]
    for root in filter(None, map(UsdSkel.Root, stage.Traverse())):
        cache.Populate(root, Usd.PrimDefaultPredicate)
        for binding in cache.ComputeSkelBindings(root, Usd.PrimDefaultPredicate):
            skeleton = cache.GetSkelQuery(binding.GetSkeleton())
            assert skeleton.GetTopology().Validate()[0]
            assert skeleton.HasBindPose()
            assert skeleton.HasRestPose()
            for query in binding.GetSkinningTargets():
                skin = Skin(skeleton, query, to_y_up)
                yield {
                    "joints": [name.rpartition("/")[2] for name in skeleton.GetJointOrder()],
                    "weights": skin.weights(),
                    "rest": skin.placed(skin.points),
                    "shapes": {
                        name: skin.placed(skin.points + offsets)
                        for name, offsets in skin.shapes.items()
                    },
                    "posed": np.array([skin.posed(code) for code in codes]),
                    "materials": dict(materials(skin.mesh)),
                    "span": np.array([stage.GetStartTimeCode(), stage.GetEndTimeCode()])
                    / stage.GetTimeCodesPerSecond(),
                }


class Skin:
    def __init__(self, skeleton, query, to_y_up):
        self.skeleton, self.query, self.to_y_up = skeleton, query, to_y_up
        self.mesh, first = UsdGeom.Mesh(query.GetPrim()), Usd.TimeCode.EarliestTime()
        self.points = np.array(self.mesh.GetPointsAttr().Get(first))
        corners = self.mesh.GetFaceVertexIndicesAttr().Get(first)
        counts = self.mesh.GetFaceVertexCountsAttr().Get(first)
        assert UsdGeom.Mesh.ValidateTopology(corners, counts, len(self.points))[0]
        self.shapes, targets = {}, query.GetBlendShapeTargetsRel()
        paths = targets.GetTargets() if targets else []
        for name, path in zip(query.GetBlendShapeOrder() or [], paths, strict=True):
            shape = UsdSkel.BlendShape.Get(query.GetPrim().GetStage(), path)
            rows = list(shape.GetPointIndicesAttr().Get() or range(len(self.points)))
            self.shapes[name] = np.zeros_like(self.points)
            self.shapes[name][rows] = shape.GetOffsetsAttr().Get()

    def weights(self):
        """Returns (points, joints), in the skeleton's order of joints."""
        count, order = len(self.points), list(self.skeleton.GetJointOrder())
        slots, values = (
            np.reshape(table, (count, -1))
            for table in self.query.ComputeVaryingJointInfluences(count)
        )
        assert slots.min() >= 0
        joints = np.array([order.index(name) for name in self.query.GetJointOrder() or order])
        dense = np.zeros((count, len(order)))
        np.add.at(dense, (np.arange(count)[:, None], joints[slots]), values)
        return dense

    def placed(self, points):
        """Returns the points in the rest pose."""
        binds = self.skeleton.GetSkeleton().GetBindTransformsAttr().Get()
        rests = self.skeleton.ComputeJointSkelTransforms(Usd.TimeCode.Default(), True)
        moves = [bind.GetInverse() * rest for bind, rest in zip(binds, rests, strict=True)]
        return self._skinned(points, Vt.Matrix4dArray(moves), Usd.TimeCode.EarliestTime())

    def posed(self, code):
        points, animation = self.points, self.skeleton.GetAnimQuery()
        if animation and self.shapes:
            values = animation.ComputeBlendShapeWeights(code) or []
            values = dict(zip(animation.GetBlendShapeOrder(), values, strict=False))
            points = points + sum(values.get(n, 0) * move for n, move in self.shapes.items())
        return self._skinned(points, self.skeleton.ComputeSkinningTransforms(code), code)

    def _skinned(self, points, moves, code):
        points = Vt.Vec3fArray.FromNumpy(points)
        assert self.query.ComputeSkinnedPoints(moves, points, code)
        world = np.array(self.skeleton.GetSkeleton().ComputeLocalToWorldTransform(code))
        return (np.array(points) @ world[:3, :3] + world[3, :3]) @ self.to_y_up


def materials(mesh):
    """Yields each material's name, with its points and the bytes of its colour texture."""
    first = Usd.TimeCode.EarliestTime()
    corners = np.array(mesh.GetFaceVertexIndicesAttr().Get(first))
    counts = np.array(mesh.GetFaceVertexCountsAttr().Get(first))
    faces = np.repeat(np.arange(len(counts)), counts)
    subsets = UsdShade.MaterialBindingAPI(mesh).GetMaterialBindSubsets()
    parts = [(subset, subset.GetIndicesAttr().Get(first)) for subset in subsets]
    for part, own in parts or [(mesh, faces)]:
        material = UsdShade.MaterialBindingAPI(part).ComputeBoundMaterial()[0]
        if not material:
            continue
        surface = material.ComputeSurfaceSource()[0]
        data, colour = None, surface and surface.GetInput("diffuseColor")
        for source in colour.GetConnectedSources()[0] if colour else ():
            if file := UsdShade.Shader(source.source).GetInput("file"):
                asset = Ar.GetResolver().OpenAsset(Ar.ResolvedPath(file.Get().resolvedPath))
                assert asset, f"{file.Get()} is missing"
                data = bytes(asset.GetBuffer())
        yield material.GetPrim().GetName(), (np.unique(corners[np.isin(faces, own)]), data)


if __name__ == "__main__":
    found = list(skins(sys.argv[1], list(map(float, sys.argv[3:]))))
    Path(sys.argv[2]).write_bytes(pickle.dumps(found))
