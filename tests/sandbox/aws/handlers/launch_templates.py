"""Launch templates, and the images and key pairs that they name. Any image or key exists until it is deleted."""

import re

from tests.sandbox.aws import templates
from tests.sandbox.aws.calls import PASS, AwsError, handles
from tests.sandbox.aws.cloud import new_id
from tests.sandbox.aws.lookup import ec2_filtered, paged, tag_list

_PAGING = {"default": 200, "most": 200, "size_key": "MaxResults"}


def _template(call, reference=None):
    reference = reference or call.params
    if "LaunchTemplateId" in reference and "LaunchTemplateName" in reference:
        raise AwsError("InvalidParameterCombination", "Specify either a launch template's ID or its name, not both.")
    if template := templates.find(call.region, reference):
        return template
    if "LaunchTemplateId" in reference:
        message = f"The specified launch template, with template ID {reference['LaunchTemplateId']}, does not exist."
        raise AwsError("InvalidLaunchTemplateId.NotFound", message)
    message = (
        f"The specified launch template, with template name {reference.get('LaunchTemplateName')}, does not exist."
    )
    raise AwsError("InvalidLaunchTemplateName.NotFoundException", message)


def _version(template, wanted):
    if version := templates.version(template, wanted):
        return version
    message = f"Could not find launch template version {wanted} for template {template['LaunchTemplateId']}."
    raise AwsError("InvalidLaunchTemplateId.VersionNotFound", message)


def _described(template):
    return template | {"Tags": tag_list(template["tags"]) or None}


def _described_version(template, version):
    return version | {"DefaultVersion": version["VersionNumber"] == template["DefaultVersionNumber"]}


def _add_version(call, template, inherited):
    template["LatestVersionNumber"] = number = template["LatestVersionNumber"] + 1
    template["versions"][str(number)] = version = {
        **{key: template[key] for key in ("LaunchTemplateId", "LaunchTemplateName", "CreatedBy")},
        "VersionNumber": number,
        "VersionDescription": call.params.get("VersionDescription"),
        "CreateTime": call.cloud.now(),
        "LaunchTemplateData": inherited | call.params.get("LaunchTemplateData", {}),
    }
    return version


@handles("ec2")
def create_launch_template(call):
    name, token = call.params["LaunchTemplateName"], call.params.get("ClientToken")
    if not re.fullmatch(r"[a-zA-Z0-9().\-/_]{3,128}", name):
        message = "A launch template name must be between 3 and 128 characters, and may contain letters, numbers, "
        raise AwsError("InvalidLaunchTemplateName.MalformedException", message + "and - ( ) . / _.")
    if existing := templates.find(call.region, call.params):
        if token and token == existing["token"]:
            return {"LaunchTemplate": _described(existing)}
        raise AwsError("InvalidLaunchTemplateName.AlreadyExistsException", "Launch template name already in use.")
    specifications = call.params.get("TagSpecifications", ())
    template = {
        "LaunchTemplateId": new_id("lt"),
        "LaunchTemplateName": name,
        "CreateTime": call.cloud.now(),
        "CreatedBy": call.region.arn("iam", "root").replace(call.region.name, ""),
        "DefaultVersionNumber": 1,
        "LatestVersionNumber": 0,
        "tags": {tag["Key"]: tag.get("Value", "") for entry in specifications for tag in entry.get("Tags", ())},
        "token": token,
        "versions": {},
    }
    _add_version(call, template, {})
    call.region.templates[template["LaunchTemplateId"]] = template
    return {"LaunchTemplate": _described(template)}


@handles("ec2")
def create_launch_template_version(call):
    template, source = _template(call), call.params.get("SourceVersion")
    version = _add_version(call, template, _version(template, source)["LaunchTemplateData"] if source else {})
    return {"LaunchTemplateVersion": _described_version(template, version)}


@handles("ec2")
def modify_launch_template(call):
    template = _template(call)
    template["DefaultVersionNumber"] = _version(template, call.params.get("DefaultVersion"))["VersionNumber"]
    return {"LaunchTemplate": _described(template)}


@handles("ec2")
def delete_launch_template(call):
    return {"LaunchTemplate": _described(call.region.templates.pop(_template(call)["LaunchTemplateId"]))}


@handles("ec2")
def describe_launch_templates(call):
    keys = ("LaunchTemplateId", "LaunchTemplateName")
    named = [_template(call, {key: value}) for key in keys for value in call.params.get(f"{key}s", ())]
    fields = {"launch-template-name": lambda template: template["LaunchTemplateName"]}
    found = ec2_filtered(call, named or list(call.region.templates.values()), fields, lambda row: row["tags"])
    return paged(call, "LaunchTemplates", found, _described, **_PAGING)


@handles("ec2")
def describe_launch_template_versions(call):
    wanted = call.params.get("Versions")
    if call.params.keys() & {"LaunchTemplateId", "LaunchTemplateName"}:
        chosen = [_template(call)]
    elif wanted and set(wanted) <= {"$Latest", "$Default"}:
        chosen = call.region.templates.values()
    else:
        raise AwsError("MissingParameter", "Name a launch template, or ask only for $Latest and $Default.")
    found = []
    for template in chosen:
        numbers = {_version(template, name)["VersionNumber"] for name in wanted or template["versions"]}
        found += [_described_version(template, _version(template, n)) for n in sorted(numbers, reverse=True)]
    return paged(call, "LaunchTemplateVersions", found, **_PAGING)


@handles("ec2")
def deregister_image(call):
    call.region.deleted_images.add(call.params["ImageId"])
    return {"Return": True}


@handles("ec2")
def delete_key_pair(call):
    if "KeyName" in call.params:
        call.region.deleted_keys.add(call.params["KeyName"])
    return PASS


@handles("ec2")
def create_key_pair(call):
    call.region.deleted_keys.discard(call.params["KeyName"])
    return PASS
