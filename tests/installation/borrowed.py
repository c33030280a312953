"""A pytest plugin for a run in another environment: it uses the running sandbox, whose server needs today's SDKs."""

import contextlib
import json
import os

from tests.sandbox import stack

stack.running = lambda **_: contextlib.nullcontext(json.loads(os.environ["BORROWED_SANDBOX"]))
