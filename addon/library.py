"""Checks that the `osteo` package, which Blender unpacks from the add-on's wheel, is usable."""

import platform
import tomllib
from pathlib import Path


def check() -> None:
    """Raises `ImportError` unless the package loads and is the one that came with this add-on."""
    manifest = tomllib.loads(Path(__file__).with_name("blender_manifest.toml").read_text("utf-8"))
    try:
        import osteo._host.arrays
    except ImportError as error:
        wheels = [Path(wheel).name for wheel in manifest.get("wheels", [])]
        cause = " ".join(str(error).split())
        raise ImportError(
            f"Osteo cannot load its library {wheels[0] if wheels else 'osteo'} on "
            f"{platform.system()} {platform.machine()} ({cause}), so install the Osteo zip for "
            "this platform again."
        ) from None
    if manifest.get("version", osteo.__version__) != osteo.__version__:
        raise ImportError(
            f"Osteo {manifest['version']} needs Blender to be restarted, because version "
            f"{osteo.__version__} of its library is still loaded."
        )
