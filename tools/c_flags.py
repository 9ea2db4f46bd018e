"""The options that every build of the core shares."""

# No fused multiply-add unless a kernel asks for it, so that Arm and x86 round alike.
OPTIONS = ["-std=c11", "-O3", "-fno-math-errno", "-ffp-contract=off", "-fvisibility=hidden"]
WARNINGS = ["-Wall", "-Wextra", "-Wshadow"]
STRICT_WARNINGS = [*WARNINGS, "-Werror", "-Wconversion", "-Wvla"]
MACROS = {
    "Py_LIMITED_API": "0x030B0000",
    "NPY_NO_DEPRECATED_API": "NPY_1_23_API_VERSION",
    "NPY_TARGET_VERSION": "NPY_1_23_API_VERSION",
}
