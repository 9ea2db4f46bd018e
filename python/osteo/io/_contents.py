"""A document's meshes, blend shapes and clips, which are read on first use and can be edited."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property

from osteo._base import expect
from osteo._base.files import blaming
from osteo._base.words import suggestion
from osteo._errors import InputError
from osteo._model.clip import Clip
from osteo._model.mesh import Mesh
from osteo._shapes.blend_shapes import BlendShapes
from osteo.io._gltf import animations, morphs, pose_correctives, read_skins
from osteo.io._gltf.document import Document, expecting_gltf


class Contents:
    """The meshes, blend shapes and clips of an asset. The characters' meshes come first."""

    def __init__(self, document: Document, bindings: Sequence[read_skins.Binding]) -> None:
        self._document, self._bindings = document, bindings
        self._new_shapes: dict[int, BlendShapes] = {}
        # By name, each added clip with the index of its character, or None for shapes alone.
        self._new_clips: dict[str, tuple[int | None, Clip]] = {}

    @property
    def has_new_shapes(self) -> bool:
        return bool(self._new_shapes)

    @property
    def is_changed(self) -> bool:
        return bool(self._new_shapes or self._new_clips)

    @cached_property
    def parts(self) -> list[read_skins.Part]:
        with self._reading():
            return [
                *(p for b in self._bindings for p in b.parts),
                *read_skins.unskinned_parts(self._document),
            ]

    @cached_property
    def meshes(self) -> tuple[Mesh, ...]:
        skinned = [mesh for binding in self._bindings for mesh in binding.character.meshes]
        others = self.parts[len(skinned) :]
        with self._reading():
            return (*skinned, *(read_skins.read_mesh(self._document, part) for part in others))

    @property
    def shapes(self) -> tuple[BlendShapes, ...]:
        return tuple(self._new_shapes.get(i, old) for i, old in enumerate(self._stored_shapes))

    def set_shapes(self, rows: range, shapes: Sequence[BlendShapes]) -> None:
        if not isinstance(shapes, Sequence) or len(shapes) != len(rows):
            raise InputError(f"shapes must be a sequence of {len(rows)}, one for each mesh")
        for index, (row, new) in enumerate(zip(rows, shapes, strict=True)):
            given, wanted = (
                len(expect.instance("shapes", new, BlendShapes).vertices),
                len(self.meshes[row].vertices),
            )
            if given != wanted:
                raise InputError(
                    f"shapes[{index}] are for {given} vertices, but {self.parts[row].name!r} has "
                    f"{wanted}"
                )
            self._check_joints(f"shapes[{index}]", row, new)
        self._new_shapes.update(zip(rows, shapes, strict=True))

    @property
    def clips(self) -> tuple[Clip, ...]:
        kept = (clip for clip in self._stored_clips if clip.name not in self._new_clips)
        return (*kept, *(clip for _, clip in self._new_clips.values()))

    def add_clip(self, clip: Clip) -> None:
        skeleton, owner = expect.instance("clip", clip, Clip).skeleton, None
        if skeleton is not None:
            skeletons = [binding.character.skeleton for binding in self._bindings]
            matching = [
                i for i, candidate in enumerate(skeletons) if candidate.names == skeleton.names
            ]
            if not matching:
                raise InputError(
                    f"the clip {clip.name!r} is for another skeleton; retarget it first"
                )
            owner = max(matching, key=lambda index: skeletons[index] is skeleton)
        names = {name for shapes in (self.shapes if clip.shapes else ()) for name in shapes.names}
        for name in clip.shapes:
            if name not in names:
                raise InputError(f"there is no shape named {name!r}{suggestion(name, names)}")
        self._new_clips[clip.name] = owner, clip

    def write(self, document: Document) -> None:
        """Writes the new shapes and clips into `document`, a copy of the asset's document."""
        if self._new_shapes:
            morphs.write(
                document,
                list(zip(self.parts, self.meshes, self._stored_shapes, self.shapes, strict=True)),
            )
        if self._new_clips:
            animations.remove(document, set(self._new_clips))
        for owner, clip in self._new_clips.values():
            animations.write(
                document, None if owner is None else self._animated_rigs(document)[owner], clip
            )
        changed = {
            mesh
            for row, new in self._new_shapes.items()
            for mesh, _ in self.parts[row].locations
            if new.pose_correctives != self._stored_shapes[row].pose_correctives
        }
        clips = [clip for _, clip in self._new_clips.values()]
        if changed or clips:
            pose_correctives.bake(document, self._animated_rigs(document), clips, changed)

    def _check_joints(self, argument: str, row: int, shapes: BlendShapes) -> None:
        """Refuses pose correctives whose joints the mesh's character lacks.

        A mesh with no skin may follow any one character.
        """
        joints = shapes._rules.joints.keys()
        owners = [b for b in self._bindings if row in b.character._rows] or self._bindings
        if joints and not owners:
            raise InputError(f"{argument} follow joints, but the asset has no skeleton")
        skeletons = [binding.character.skeleton for binding in owners]
        for joint in joints:
            max(skeletons, key=lambda each: len(joints & set(each.names)))._index(argument, joint)

    @cached_property
    def _stored_shapes(self) -> list[BlendShapes]:
        pairs = list(zip(self.parts, self.meshes, strict=True))
        with self._reading():
            return [morphs.read(self._document, part, mesh) for part, mesh in pairs]

    @cached_property
    def _stored_clips(self) -> list[Clip]:
        with self._reading():
            return list(animations.read(self._document, self._animated_rigs(self._document)))

    def _animated_rigs(self, document: Document) -> list[animations.AnimatedRig]:
        return [
            animations.AnimatedRig(document, b.rig, b.character.skeleton) for b in self._bindings
        ]

    @contextmanager
    def _reading(self) -> Iterator[None]:
        with blaming(self._document.path), expecting_gltf():
            yield
