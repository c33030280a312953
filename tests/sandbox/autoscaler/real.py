"""A real cluster-autoscaler, with each address that it has pointed at the sandbox."""

import os
from concurrent.futures import ThreadPoolExecutor

from tests.sandbox.processes import Services, free_port

_SERVICES = ("autoscaling", "ec2", "eks", "sts")
# Linux kills a service when the thread that started it ends, and a request's thread soon does.
_lasting_thread = ThreadPoolExecutor(1)


class Real:
    kind = "real"

    def __init__(self, program, words, kubeconfig, region, url):
        if not (os.path.isfile(program) and os.access(program, os.X_OK)):
            raise ValueError(f"CLUSTER_AUTOSCALER must be the path of a program, not {program!r}")
        folder = kubeconfig.parent
        cloud_config = folder / "autoscaler.conf"
        cloud_config.write_text(
            "".join(
                f'[ServiceOverride "{name}"]\nService={name}\nRegion={region}\nURL={url}\nSigningRegion={region}\n'
                for name in _SERVICES
            )
        )
        # These come last, and so override the Deployment's. By default it would listen on every interface.
        confined = [
            f"--address=127.0.0.1:{free_port()}",
            f"--kubeconfig={kubeconfig}",
            f"--cloud-config={cloud_config}",
            "--cloud-provider=aws",
            "--aws-use-static-instance-list=true",
        ]
        environment = {
            "HOME": str(folder),
            "AWS_REGION": region,
            "AWS_ACCESS_KEY_ID": "autoscaler",
            "AWS_SECRET_ACCESS_KEY": "sandbox-secret-key",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        self._log, self._services = folder / "autoscaler.log", Services(folder)
        command = [program, *words, *confined]
        self._process = _lasting_thread.submit(self._services.start, "autoscaler", command, env=environment).result()

    def is_running(self):
        return self._process.poll() is None

    def log(self):
        return self._log.read_text()

    def stop(self):
        self._services.close()
