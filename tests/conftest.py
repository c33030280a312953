"""No test sees the caller's credentials, and none connects beyond loopback."""

import os

from tests.sandbox import environment, loopback

environment.hide_credentials(os.environ)
loopback.confine()
