"""Write the trace's schema as trace.d.ts, so that tsc holds the player to the keys that Python writes."""

import json
import typing
from pathlib import Path

from tinygrad_lab.viz.trace import schema

PLAIN = {int: "number", float: "number", str: "string", bool: "boolean", type(None): "null"}


def spelled(kind):
    origin, inner = typing.get_origin(kind), typing.get_args(kind)
    if origin is None:
        return PLAIN.get(kind, kind.__name__)
    if origin is typing.Literal:
        return " | ".join(map(json.dumps, inner))
    if origin is tuple:
        return f"[{', '.join(map(spelled, inner))}]"
    if origin in (list, dict):
        return f"{'Array<' if origin is list else 'Record<string, '}{spelled(inner[-1])}>"
    return " | ".join(map(spelled, inner))


def interface(kind):
    keys = (
        f"    {key}{'?' * (key in kind.__optional_keys__)}: {spelled(own)};\n"
        for key, own in typing.get_type_hints(kind).items()
    )
    return f"  interface {kind.__name__} {{\n{''.join(keys)}  }}\n"


if __name__ == "__main__":
    interfaces = "".join(map(interface, filter(typing.is_typeddict, vars(schema).values())))
    Path(__file__).with_name("trace.d.ts").write_text(f"declare namespace Trace {{\n{interfaces}}}\n")
