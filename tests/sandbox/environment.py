"""Hides the caller's clouds and clusters from whatever runs in the sandbox."""

import os

_PREFIXES = ("AWS_", "EC2_", "K8S_AUTH_", "KUBERNETES_", "OS_")
# Were these unset, the SDKs would read their files in the home folder.
_FILES = (
    "AWS_CONFIG_FILE",
    "AWS_SHARED_CREDENTIALS_FILE",
    "BOTO_CONFIG",
    "KUBECONFIG",
    "OS_CLIENT_CONFIG_FILE",
    "OS_CLIENT_SECURE_FILE",
)


def hide_credentials(variables):
    for name in list(variables):
        if name.startswith(_PREFIXES) or name == "PYTHONDONTWRITEBYTECODE":
            del variables[name]
    variables.update(dict.fromkeys(_FILES, os.devnull), AWS_EC2_METADATA_DISABLED="true")
    # Installers may need the caller's proxy. The sandbox's own traffic must not go through it.
    for name in ("no_proxy", "NO_PROXY"):
        variables[name] = ",".join(filter(None, ["127.0.0.1", "localhost", variables.get(name)]))
