"""Hiding the values from settings files."""

import pytest

from checks.run.masking import masked


@pytest.mark.parametrize(
    ("settings", "secret"),
    [("export KEY=hunter22", "hunter22"), (r'KEY="ab\\cd"', r"ab\cd"), ("key: hunter22", "hunter22")],
)
def test_a_value_is_masked_as_a_program_would_print_it(settings, secret):
    assert masked(f"KEY is {secret}", [settings]) == "KEY is ***"
