"""The server's side of AWS's protocols, driven by botocore's service models."""

import base64
import functools
import json
import re
import uuid
from datetime import UTC, datetime
from urllib.parse import parse_qs, parse_qsl, unquote, urlsplit
from xml.sax.saxutils import escape

import botocore.session
from botocore.utils import parse_timestamp

_SCALARS = {
    "integer": int,
    "long": int,
    "float": float,
    "double": float,
    "boolean": lambda text: text == "true",
    "timestamp": parse_timestamp,
    "blob": base64.b64decode,
}


@functools.cache
def _model(service):
    return botocore.session.get_session().get_service_model(service)


def _protocol(model):
    """The one that boto3 speaks, where a service has several."""
    return getattr(model, "resolved_protocol", model.protocol)


def parse(service, method, target, headers, body):
    """The operation's model, and its parameters as boto3 was given them."""
    if service == "elasticloadbalancing":
        service = "elbv2" if b"Version=2015-12-01" in body else "elb"
    model = _model("resourcegroupstaggingapi" if service == "tagging" else service)
    if "X-Amz-Target" in headers:
        return model.operation_model(headers["X-Amz-Target"].rpartition(".")[2]), json.loads(body or "{}")
    if model.protocol == "rest-json":
        return _parse_rest(model, method, urlsplit(target), body)
    tree = {}
    for key, value in parse_qsl(body.decode() or urlsplit(target).query, keep_blank_values=True):
        node = tree
        for part in key.split("."):
            node = node.setdefault(part, {})
        node[""] = value
    operation = model.operation_model(tree["Action"][""])
    shape = operation.input_shape
    return operation, _from_query(shape, tree, model.protocol == "ec2") if shape else {}


def _from_query(shape, node, ec2):
    if shape.type_name == "structure":
        keys = {name: _query_key(name, member, ec2) for name, member in shape.members.items()}
        return {name: _from_query(shape.members[name], node[key], ec2) for name, key in keys.items() if key in node}
    if shape.type_name == "list":
        items = node if ec2 else node.get(shape.member.serialization.get("name", "member"), {})
        return [_from_query(shape.member, item, ec2) for index, item in items.items() if index]
    if shape.type_name == "map":
        entries = node.get("entry", {}).values()
        return {entry["key"][""]: _from_query(shape.value, entry["value"], ec2) for entry in entries}
    return _SCALARS.get(shape.type_name, str)(node[""])


def _query_key(name, shape, ec2):
    key = shape.serialization.get("name", name)
    return shape.serialization.get("queryName", key[0].upper() + key[1:]) if ec2 else key


def _parse_rest(model, method, url, body):
    for operation in map(model.operation_model, model.operation_names):
        pattern = re.sub(r"\{(\w+)\+?\}", r"(?P<\1>[^/]+)", operation.http["requestUri"].partition("?")[0])
        if operation.http["method"] == method and (match := re.fullmatch(pattern, url.path)):
            params = json.loads(body or "{}")
            given = parse_qs(url.query) | {key: [unquote(value)] for key, value in match.groupdict().items()}
            for name, member in operation.input_shape.members.items():
                if "location" in member.serialization and (values := given.get(member.serialization["name"])):
                    is_list = member.type_name == "list"
                    params[name] = values if is_list else _SCALARS.get(member.type_name, str)(values[0])
            return operation, params
    raise LookupError(url.path)


def reply(operation, result, ahead):
    """`ahead` is how far the cloud's clock, in which numeric timestamps are given, is ahead of the real one."""
    protocol, shape, name = _protocol(operation.service_model), operation.output_shape, operation.name
    if "json" in protocol:
        return _json_reply(200, _to_json(shape, result, ahead) if shape else {})
    content = _to_xml(shape, result, ahead) if shape else ""
    if protocol == "ec2":
        content += f"<requestId>{uuid.uuid4()}</requestId>"
    else:
        content = f"<{name}Result>{content}</{name}Result>"
        content += f"<ResponseMetadata><RequestId>{uuid.uuid4()}</RequestId></ResponseMetadata>"
    return _xml_reply(200, f"<{name}Response>{content}</{name}Response>")


def refusal(operation, error):
    protocol = _protocol(operation.service_model)
    if "json" in protocol:
        return _json_reply(error.status, {"__type": error.code, "message": error.message})
    content = f"<Code>{escape(error.code)}</Code><Message>{escape(error.message)}</Message>"
    if protocol == "ec2":
        document = f"<Response><Errors><Error>{content}</Error></Errors><RequestID>0</RequestID></Response>"
    else:
        document = f"<ErrorResponse><Error><Type>Sender</Type>{content}</Error></ErrorResponse>"
    return _xml_reply(error.status, document)


def _json_reply(status, content):
    return status, {"Content-Type": "application/x-amz-json-1.1"}, json.dumps(content).encode()


def _xml_reply(status, document):
    return status, {"Content-Type": "text/xml"}, document.encode()


def _moment(value, ahead):
    return value if isinstance(value, datetime) else datetime.fromtimestamp(value - ahead, UTC)


def _members(shape, value):
    """A reply leaves out what is None, and what its shape does not have."""
    for name, item in value.items():
        if item is not None and (member := shape.members.get(name)):
            yield member.serialization.get("name", name), member, item


def _to_json(shape, value, ahead):
    if shape.type_name == "structure":
        return {key: _to_json(member, item, ahead) for key, member, item in _members(shape, value)}
    if shape.type_name == "list":
        return [_to_json(shape.member, item, ahead) for item in value]
    return _moment(value, ahead).timestamp() if shape.type_name == "timestamp" else value


def _to_xml(shape, value, ahead):
    match shape.type_name:
        case "structure":
            children = _members(shape, value)
        case "list":
            children = ((shape.member.serialization.get("name", "member"), shape.member, item) for item in value)
        case "map":
            entry = "<entry><key>{}</key><value>{}</value></entry>"
            return "".join(entry.format(escape(key), _to_xml(shape.value, value[key], ahead)) for key in value)
        case "timestamp":
            return _moment(value, ahead).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        case "boolean":
            return "true" if value else "false"
        case _:
            return escape(str(value), {"\r": "&#13;"})
    return "".join(f"<{key}>{_to_xml(member, item, ahead)}</{key}>" for key, member, item in children)
