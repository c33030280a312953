"""The Resource Groups Tagging API's list of node groups. Other kinds of resource are moto's."""

from tests.sandbox.aws.calls import PASS, AwsError, handles, page
from tests.sandbox.aws.lookup import tag_list


def _passes(tags, entry):
    return entry["Key"] in tags and (not entry.get("Values") or tags[entry["Key"]] in entry["Values"])


@handles("tagging")
def get_resources(call):
    params = call.params
    if not {"eks", "eks:nodegroup"} & set(params.get("ResourceTypeFilters", ())):
        return PASS
    size = params.get("ResourcesPerPage", 50)
    if not 1 <= size <= 100:
        raise AwsError("InvalidParameterException", "ResourcesPerPage must be from 1 to 100.")
    listed = call.region.nodegroups.values() if call.cloud.settings.tagging_lists_nodegroups else ()
    found = [
        {"ResourceARN": fields["nodegroupArn"], "Tags": tag_list(fields["tags"])}
        for fields in (nodegroup.fields for nodegroup in listed)
        if fields["tags"] and all(_passes(fields["tags"], entry) for entry in params.get("TagFilters", ()))
    ]
    rows, token = page(found, params.get("PaginationToken"), size)
    return {"ResourceTagMappingList": rows, "PaginationToken": token or ""}
