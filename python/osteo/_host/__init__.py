"""All that a host application, such as the Blender add-on, needs beyond Osteo's public API.

A host turns its scene into arrays, calls the public API and the modules here, and writes the
results back. It imports no other private module, and touches no private member of Osteo's objects.
Nothing here imports a host's own modules.

    arrays          Type aliases, and transforms of points and axes.
    jobs            The long calls as work that runs on a native thread, with progress and cancel.
    reports         Findings that span several meshes, and pieces of messages.
    meshes          Meshes from a host's own triangles, and queries on them.
    placement       The kind of body that a bare mesh has, and the joints that a user has moved.
    partial_binds   Binds that keep locked joints, unselected joints or unselected vertices.
    mirrors         Meshes that are modelled as one half, which the host mirrors.
    painting        The Heat Brush: marks as arrays, and the changes to write after each dab.
    drag_pose       Dragging one joint while the body follows and pinned joints stay.
    drag_habits     What a dragged body does by itself.
    drag_balance    Keeping its weight over its feet.
    posing          What the other IK tools add to the solvers of `osteo.ik`.
    limits          A body's natural limits beside the host's own, and about its bones' own axes.
    rig_body        The deforming bones of a control rig, as one plain skeleton.
    control_trials  What each control does, found by trying it in the host.
    controls        The choice of one control for each joint.
    control_fit     Setting those controls so that the body takes a pose.
    ribbons         A skinned strip with a chain of bones, from a curve or a patch.
    handles         Deformation by handles, and turning handles into bones.
    motion          Retargeting, and ragdolls for a host's own physics engine.
    clips           Key reduction on a host's own curves, and what the clip tools found.
    engines         The engines that a character can be exported for, and driven shape keys.
    shapes          Correctives, expressions, and blend shapes on vertices that get merged.
    pose_correctives  The joint that a sculpt is about, and the numbers for a host's drivers.

This interface is private: a host ships with the exact version of Osteo that it was written for.
Arguments are trusted, and not checked as those of the public API are.
"""
