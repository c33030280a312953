"""The API server's Events. The product writes them beside its work, so they take no time and meet no random fault."""

from ansible_collections.nodetide.autoscale.plugins.module_utils._core.errors import ServiceError

from tests.chaos.clock import Killed


class Events:
    def __init__(self, world):
        self.world, self.stored, self.calls = world, {}, 0
        self.error = None  # for a test: what each call meets

    def answer(self, method, path, body):
        process = self.world.clock.process
        if process.killed:
            raise Killed
        self.world.require(not process.check_mode, f"rule 7: {method} {path} in check mode")
        self.calls += 1
        if self.error:
            raise self.error
        if method == "POST":
            path = f"{path}/{body['metadata']['name']}"
            self.stored[path] = body | {"metadata": body["metadata"] | {"resourceVersion": "1"}}
        elif path not in self.stored:
            raise ServiceError("not found", status=404)
        elif method == "PATCH":
            self.stored[path] |= {key: value for key, value in body.items() if key != "metadata"}
        return self.stored[path]

    def of(self, reason):
        return [each for each in self.stored.values() if each["reason"] == reason]
