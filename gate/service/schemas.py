"""JSON schemas that stand alone and are short, since a tool's are paid for in every agent's context."""

from typing import Any

from pydantic import TypeAdapter

from gate.service.requests import Request

Schema = dict[str, Any]


def input_schema(request: type[Request]) -> Schema:
    """Null is not offered for what may be left out, though it is taken."""
    whole = request.model_json_schema()
    return _inlined(whole, whole.pop("$defs", {}))


def outline(result: Any) -> Schema:
    """The names and JSON types of a result's own fields."""
    whole = TypeAdapter(result).json_schema()
    definitions = whole.get("$defs", {})

    def types_of(schema: Schema) -> list[str]:
        return list(dict.fromkeys(each["type"] for each in _alternatives(schema, definitions)))

    def outlined(schema: Schema) -> Schema:
        if "items" in schema:
            return {"type": "array", "items": outlined(*_alternatives(schema["items"], definitions))}
        fields = {name: types_of(each) for name, each in schema["properties"].items()}
        return {"properties": {name: {"type": types if types[1:] else types[0]} for name, types in fields.items()}}

    return _any_of([outlined(each) for each in _alternatives(whole, definitions)])


def _inlined(schema: Schema, definitions: Schema) -> Schema:
    if "anyOf" in schema or "$ref" in schema:
        alternatives = [each for each in _alternatives(schema, definitions) if each["type"] != "null"]
        described = {"description": schema["description"]} if "description" in schema else {}
        return _any_of([_inlined(each, definitions) for each in alternatives]) | described
    kept = {key: value for key, value in schema.items() if key != "title" and value not in (None, [])}
    if "properties" in kept:
        kept.pop("description", None)
        kept["properties"] = {name: _inlined(each, definitions) for name, each in kept["properties"].items()}
    if "items" in kept:
        kept["items"] = _inlined(kept["items"], definitions)
    return kept


def _alternatives(schema: Schema, definitions: Schema) -> list[Schema]:
    options = schema.get("anyOf", [schema])
    return [definitions[each["$ref"].rpartition("/")[2]] if "$ref" in each else each for each in options]


def _any_of(alternatives: list[Schema]) -> Schema:
    return {"anyOf": alternatives} if alternatives[1:] else alternatives[0]
