import surface


def test_every_promise_is_kept_and_every_public_name_is_a_promise():
    """After adding to the API, run `python tests/surface.py`. No line may ever be removed."""
    assert {*surface.python(), *surface.commands()} == surface.recorded("osteo", "$")
