"""SQS, which delivers at least once and in any order. A message may only be deleted once its news is kept."""

import json
from dataclasses import dataclass

URL = "https://queue.example/notices"
ACTIONS = ("GetQueueUrl", "ReceiveMessage", "DeleteMessageBatch")


def warning_about(instance):
    return {"detail-type": "EC2 Spot Instance Interruption Warning", "detail": {"instance-id": instance.id}}


@dataclass
class Message:
    instance: object
    hidden_until: float = 0


class Queue:
    def __init__(self, world):
        self.world, self._messages = world, {}

    def send(self, instance):
        for _ in range(self.world.dice.choice([1, 1, 2])):
            self._messages[str(next(self.world.ids))] = Message(instance)

    def answer(self, action, request):
        if action == "GetQueueUrl":
            return {"QueueUrl": URL}
        self.world.require(not self.world.clock.process.check_mode, f"rule 7: {action} in check mode")
        return self._receive(request) if action == "ReceiveMessage" else self._delete(request)

    def _receive(self, request):
        world = self.world
        until = world.now + request["WaitTimeSeconds"]
        while not (visible := self._visible()) and world.now < until:
            world.clock.sleep(1)
        receipts = world.dice.sample(visible, min(len(visible), world.dice.randint(1, request["MaxNumberOfMessages"])))
        for receipt in receipts:
            self._messages[receipt].hidden_until = world.now + request["VisibilityTimeout"]
        bodies = {receipt: json.dumps(warning_about(self._messages[receipt].instance)) for receipt in receipts}
        return {"Messages": [{"Body": body, "ReceiptHandle": receipt} for receipt, body in bodies.items()]}

    def _visible(self):
        return [receipt for receipt, message in self._messages.items() if message.hidden_until <= self.world.now]

    def _delete(self, request):
        for entry in request["Entries"]:
            if message := self._messages.pop(entry["ReceiptHandle"], None):
                each = message.instance
                kept = "nodetide/interruption" in each.tags or each.ended or each.group.opted_out
                self.world.require(kept, f"the notice about {each.id} was deleted and not kept")
        return {}
