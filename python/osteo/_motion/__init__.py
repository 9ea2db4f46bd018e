"""Retargeting and ragdolls, which both need to know the parts of a body: see `matched_body`.

`retarget` moves a clip onto another skeleton, `gathering` blocks of frames. It pairs joints with
`match` and `pairing`, and finds the source's rest pose and up axis with `standing` and `upright`. A
`transfer`, filled by `body_transfer`, carries the rotations. `body_retarget` then places the body
on its `floor`, holds its `contacts` with `feet`, `hands` and `limb_ik`, given its `flesh`, and
shares each `twist`. `leftovers` reports what was guessed or left out. Skeletons that are no such
bodies go through `one_build`.

`clips` has the tools that edit one clip. `ragdoll` fits a `capsule` to each part, and `physics`
simulates them.
"""
