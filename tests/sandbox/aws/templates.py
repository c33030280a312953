"""Finds launch templates and their versions, for EC2 and Auto Scaling alike."""


def find(region, reference):
    if "LaunchTemplateId" in reference:
        return region.templates.get(reference["LaunchTemplateId"])
    name = reference.get("LaunchTemplateName")
    return next((found for found in region.templates.values() if found["LaunchTemplateName"] == name), None)


def version(template, wanted):
    aliases = {"$Latest": template["LatestVersionNumber"], "$Default": template["DefaultVersionNumber"]}
    return template["versions"].get(str(aliases.get(wanted or "$Default", wanted)))


def resolve(region, reference):
    """The version that a LaunchTemplateSpecification means now, or None."""
    template = find(region, reference)
    return template and version(template, reference.get("Version"))


def asks_for_spot(data):
    return data.get("InstanceMarketOptions", {}).get("MarketType") == "spot"


def invalid_tag_key(data, keys):
    """EC2's complaint, if the instance's metadata shows its tags and a key cannot be part of a path there."""
    shown = data.get("MetadataOptions", {}).get("InstanceMetadataTags") == "enabled"
    invalid_keys = [key for key in keys if shown and ("/" in key or " " in key)]
    return f"'{invalid_keys[0]}' is not a valid tag key." if invalid_keys else None
