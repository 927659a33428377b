"""Describes each operation's arguments and replies for /openapi.json."""

import re
from typing import Any

from fastapi import FastAPI

from gate.http.responses import CODES, Refusal, Success
from gate.service.operations import Operation, Schema, input_schema
from gate.service.requests import Long


class DescribedApi(FastAPI):
    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        return document


def describe_route(operation: Operation) -> dict[str, Any]:
    """Return the arguments of `add_api_route` that only document the operation."""
    success: Any = Success.__class_getitem__(operation.result)
    responses: dict[int | str, dict[str, Any]] = {
        status: {"model": Refusal, "description": ", ".join(codes)} for status, codes in CODES.items()
    }
    if issubclass(operation.request, Long):
        responses[202] = {"model": success, "description": "Still running after `wait_seconds`"}
    return {
        "operation_id": operation.name,
        "description": operation.description,
        "response_model": success,
        "responses": responses,
        "openapi_extra": {"security": [{"token": []}], **_describe_input(operation)},
    }


def _describe_input(operation: Operation) -> Schema:
    schema, in_path = input_schema(operation.request), re.findall(r"{(\w+)}", operation.path)
    properties = schema["properties"]
    parameters = [{"name": name, "in": "path", "required": True, "schema": properties.pop(name)} for name in in_path]
    required = [name for name in schema.pop("required", ()) if name in properties]
    if operation.method == "POST":
        content = {"application/json": {"schema": schema | {"required": required}}}
        return {"parameters": parameters, "requestBody": {"required": bool(required), "content": content}}
    for name, each in properties.items():
        as_text = each.pop("anyOf", [{}])[-1] | each  # a query cannot contain the object that comes first
        parameters.append({"name": name, "in": "query", "required": name in required, "schema": as_text})
    return {"parameters": parameters}
