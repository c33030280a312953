"""The providers of cluster_autoscaler, by the name that --cloud-provider takes."""

from __future__ import annotations

from . import provider_aws
from .provider import Provider

PROVIDERS = {"aws": Provider(provider_aws.contribute)}
