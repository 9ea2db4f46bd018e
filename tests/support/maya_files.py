"""Writes weight files in the layout of Maya's `deformerWeights`, without Osteo."""

import json

import numpy as np

IDENTITY = np.eye(4)


def layers(dense, names, shape="bodyShape", deformer="skinCluster1", default=0.0, digits=6):
    """Returns a layer for each column, which lists the weights that are not the default."""
    result = []
    for layer, (name, column) in enumerate(zip(names, np.transpose(dense), strict=True)):
        rows = np.flatnonzero(column != default).tolist()
        result.append(
            {"deformer": deformer, "source": name, "shape": shape, "layer": layer}
            | {"defaultValue": default, "size": len(rows), "max": max(rows, default=0)}
            | {"points": [{"index": i, "value": round(float(column[i]), digits)} for i in rows]}
        )
    return result


def tree(shapes, weights, world=IDENTITY, types=None):
    """`shapes` has points by name, `types` has deformers' types, and `world` acts on columns."""
    header = {"fileName": "C:/rigs/skin", "worldMatrix": np.transpose(world).ravel().tolist()}
    return {
        "headerInfo": header,
        "deformers": [{"name": name, "type": kind} for name, kind in (types or {}).items()],
        "shapes": [
            {"name": name, "group": 7, "stride": 3, "size": len(points), "max": len(points)}
            | {"points": [{"index": i, "value": p} for i, p in enumerate(points.round(6).tolist())]}
            for name, points in shapes.items()
        ],
        "weights": weights,
    }


def as_json(content):
    return json.dumps({"deformerWeight": content}, indent=4)


def as_xml(content):
    def spell(value):
        return "".join(f" {x:f}" for x in value) if isinstance(value, list) else value

    def fields(item):
        return " ".join(f'{key}="{spell(item[key])}"' for key in item if key != "points")

    lines = ['<?xml version="1.0"?>', "<deformerWeight>"]
    lines.append(f"  <headerInfo {fields(content['headerInfo'])}/>")
    for tag, key in (("shape", "shapes"), ("deformer", "deformers"), ("weights", "weights")):
        for item in content[key]:
            lines.append(f"  <{tag} {fields(item)}>")
            lines += (f"    <point {fields(point)}/>" for point in item.get("points", ()))
            lines += ['    <attribute name="envelope" value="1"/>'] * (tag == "deformer")
            lines.append(f"  </{tag}>")
    return "\n".join([*lines, "</deformerWeight>", ""])


def write(path, *parts, **options):
    """Writes `tree(*parts, **options)` in the format of the path's ending, and returns the path."""
    spell = as_xml if path.suffix == ".xml" else as_json
    path.write_text(spell(tree(*parts, **options)), "utf-8")
    return path


def random_weights(count, joints, seed=0):
    """Returns dense weights that differ on every vertex, with about half of them 0."""
    dense = np.random.default_rng(seed).random((count, joints))
    dense *= dense >= np.median(dense, axis=1, keepdims=True)
    return dense / dense.sum(axis=1, keepdims=True)
