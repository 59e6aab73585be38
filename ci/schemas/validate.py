"""Fails where a mock's message breaks a schema in a way that no message of the recording does."""

import json
import sys
from functools import cache
from pathlib import Path
from typing import Any

from jsonschema import Draft7Validator, Draft202012Validator

ACP = json.loads(Path("node_modules/@agentclientprotocol/sdk/schema/v1/schema.json").read_text())


@cache
def acp(method: str, is_response: bool) -> Any:
    names = [name for name, schema in ACP["$defs"].items() if schema.get("x-method") == method]
    name = next((name for name in names if name.endswith("Response") == is_response), None)
    return Draft202012Validator({"$defs": ACP["$defs"], "$ref": f"#/$defs/{name}"} if name else False)


@cache
def app_server(name: str) -> Any:
    return Draft7Validator(json.loads(next(Path("app-server").rglob(f"{name}.json")).read_text()))


def is_valid(protocol: str, message: dict[str, Any], method: str) -> bool:
    if "error" in message:
        validator, value = app_server("JSONRPCErrorError"), message["error"]
    elif protocol == "acp":
        validator, value = acp(method, "result" in message), message.get("result", message.get("params"))
    elif "result" in message:
        name = "".join(word[0].upper() + word[1:] for word in method.split("/"))
        validator, value = app_server(f"{name}Response"), message["result"]
    else:
        validator, value = app_server("ServerRequest" if "id" in message else "ServerNotification"), message
    return bool(validator.is_valid(value))


def invalid(dialogue: dict[str, Any], side: str, id_prefix: str) -> set[str]:
    asked = {f"{id_prefix}{sent['id']}": sent["method"] for sent in dialogue["sent"] if {"id", "method"} <= set(sent)}
    methods = [(message, message.get("method") or asked[str(message["id"])]) for message in dialogue[side]]
    return {method for message, method in methods if not is_valid(dialogue["protocol"], message, method)}


dialogues = [it for it in json.loads(Path("dialogues.json").read_text()) if it["protocol"] != "control"]
has_failed = not dialogues
for dialogue in dialogues:
    of_the_cli = invalid(dialogue, "recorded", "")
    of_the_mock = invalid(dialogue, "mocked", "x") - of_the_cli
    has_failed |= bool(of_the_mock)
    if of_the_cli or of_the_mock:
        print(f"{dialogue['name']}: invalid as recorded {sorted(of_the_cli)}, only as mocked {sorted(of_the_mock)}")
print(f"{sum(len(it['mocked']) for it in dialogues)} messages of {len(dialogues)} dialogues")
sys.exit(has_failed)
