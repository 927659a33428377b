"""Builds the variables that tell a command which resources are its checkout's."""

import re
from collections.abc import Mapping

from checks.config.registry import ID_VARIABLE, PLACEHOLDER, Resources
from checks.files.checkout import Checkout
from checks.resources.allocation import Allocation, Allocator


def allocator_of(checkout: Checkout) -> Allocator:
    return Allocator(checkout.state, checkout.cache.folder.parent)


def resource_variables(checkout: Checkout, resources: Resources) -> dict[str, str]:
    return variables_of(allocator_of(checkout).allocate(resources.ports), resources)


def variables_of(allocation: Allocation, resources: Resources) -> dict[str, str]:
    ports = {name: str(allocation.ports[name]) for name in resources.ports}
    values = {"id": allocation.id, **ports}
    own = {ID_VARIABLE: allocation.id, "COMPOSE_PROJECT_NAME": f"foremerge-{allocation.id}"}
    return own | ports | {name: _filled(template, values) for name, template in resources.env.items()}


def _filled(template: str, values: Mapping[str, str]) -> str:
    return re.sub(PLACEHOLDER, lambda match: match["literal"] or values[match["name"]], template)
