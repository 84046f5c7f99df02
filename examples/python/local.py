"""Typed classes for the resources of Cairn's built-in package."""

from collections.abc import Mapping

from pulumi import CustomResource, Input, Output


class File(CustomResource):
    path: Output[str]
    content: Output[str]

    def __init__(self, name: str, path: Input[str], content: Input[str]) -> None:
        super().__init__("cairn:local:File", name, {"path": path, "content": content})


class Command(CustomResource):
    stdout: Output[str]

    def __init__(self, name: str, create: str, environment: Mapping[str, Input[str]]) -> None:
        properties = {"create": create, "environment": environment, "stdout": None}
        super().__init__("cairn:local:Command", name, properties)


class Password(CustomResource):
    result: Output[str]

    def __init__(self, name: str, length: int) -> None:
        super().__init__("cairn:local:Password", name, {"length": length, "result": None})
