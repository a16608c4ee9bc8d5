"""A Docker engine: the running one, or else one that is installed and started here."""

import os
import shutil
import subprocess
from pathlib import Path

from .process import LabError, docker, run, say, wait_for

DATA_ROOT = "/var/lib/gpuops-lab-docker"
LOG = "/var/log/gpuops-lab-docker.log"


def is_running():
    return bool(shutil.which("docker")) and docker("info", check=False, timeout=60).returncode == 0


def can_install():
    return os.geteuid() == 0 and bool(shutil.which("apt-get"))


def install(*packages):
    say(f"installing {', '.join(packages)} on this machine")
    # A third party's broken source must not stop the lab: the install below fails if a list it needs is missing.
    run(["apt-get", "update"], check=False)
    run(
        ["apt-get", "install", "--yes", "--no-install-recommends", "-o", "DPkg::Lock::Timeout=300", *packages],
        env={**os.environ, "DEBIAN_FRONTEND": "noninteractive", "NEEDRESTART_SUSPEND": "1"},
    )


def ensure():
    if is_running():
        return
    if os.environ.get("DOCKER_HOST"):
        raise LabError(f"no Docker engine answers at DOCKER_HOST={os.environ['DOCKER_HOST']}")
    if not can_install():
        raise LabError(
            "no Docker engine answers. Start one that this user may use, "
            "or run this as root on Debian or Ubuntu, where the lab installs one."
        )
    if not shutil.which("dockerd"):
        install("docker.io", *(["apparmor"] if Path("/sys/kernel/security/apparmor").exists() else []))
    if not shutil.which("docker"):
        install("docker-cli")
    _start()
    wait_for(is_running, f"the Docker engine (see {LOG} or its journal)", timeout=90)


def _start():
    if Path("/run/systemd/system").is_dir():
        say("no Docker engine was running: starting docker.service")
        run(["systemctl", "start", "docker"])
        return
    with open(LOG, "ab") as log:
        engine = subprocess.Popen(
            ["dockerd", "--data-root", DATA_ROOT],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd="/",
            start_new_session=True,
        )
    say(f"no Docker engine was running: started one (pid {engine.pid}, data in {DATA_ROOT}); it stays running")
