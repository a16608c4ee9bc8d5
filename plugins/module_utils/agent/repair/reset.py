"""Resets a node's GPUs, on the node. Slurm has asked for a reboot, so slurmd reports one when it is done.

All GPUs are reset together: the node is empty, and before Hopper a GPU cannot be reset without its NVLink peers.
"""

import contextlib
import os
from typing import Callable, List

from ...base.failure import Failure, last_lines
from ...base.host import services
from ...base.host.host import Host, Result
from ...judge.gpu import holders
from ...judge.mig import change, gpus, stored
from ...judge.slurmctl import layout, nodes, owners, site_slurm

_DROP_IN = "/run/systemd/system/slurmd.service.d/zz-gpuops-booted.conf"
_ENVIRONMENT = "/run/gpuops/slurmd-booted.env"
_FETCHED = "/run/slurm/conf/slurm.conf"
_OPTIONS = ("/etc/sysconfig/slurmd", "/etc/default/slurmd", layout.SLURMD_OPTIONS)  # In the order of slurmd's unit.
_SECONDS = 600


def _clear_mig(host: Host) -> None:
    """Remove our MIG instances, which block a reset. Other instances stay, because nothing would remake them."""
    with contextlib.suppress(Failure):
        for gpu in gpus.read(host) if stored.load(host) else ():
            change.clear(host, gpu)


def _reset(host: Host) -> Result:
    tries: List[Result] = []

    def done() -> bool:
        host.run(["nvidia-smi", "--persistence-mode=0"])
        tries.append(host.run(["nvidia-smi", "--gpu-reset"], _SECONDS))
        return tries[-1].ok or len(tries) > 2  # A monitor may have had a GPU open for a moment.

    host.wait(done, 60, 3)
    return tries[-1]


def _was_resumed(host: Host, name: str, conf: str) -> bool:
    shown = nodes.parse(host.run(["scontrol", "--all", "show", "node", name], env={"SLURM_CONF": conf}).out)
    # A controller that took over before the request was saved as sent has yet to set the node down.
    return any("DOWN" not in node.states and not owners.is_rebooting(node) for node in shown)


def _start_slurmd(host: Host, name: str, conf: str) -> None:
    if _was_resumed(host, name, conf):  # Slurm no longer expects a boot, and would set the node down for one.
        services.control(host, "restart", "slurmd")
    else:
        report_boot(host)


def report_boot(host: Host) -> None:
    """Start slurmd once with -b, so that it reports a boot. The files for that are in /run, so a crash drops them."""
    options = layout.settings("\n".join(map(host.read, _OPTIONS))).get("slurmd_options", "").strip("'")
    try:
        host.write(_ENVIRONMENT, f'SLURMD_OPTIONS="{options} -b"\n')
        host.write(_DROP_IN, f"[Service]\nEnvironmentFile=-{_ENVIRONMENT}\n")
        services.reload_units(host)
        services.control(host, "restart", "slurmd")
    finally:
        host.remove(_ENVIRONMENT)
        host.remove(_DROP_IN)
        services.reload_units(host)


def run(host: Host, name: str, forget: Callable[[], None]) -> str:
    """Reset the GPUs and return nvidia-smi's output. `forget` is called after a reset that worked."""
    if holders.has_jobs(host):
        raise Failure("no GPU was reset, because a job runs on this node")
    # The link to the configuration that slurmd has fetched goes when slurmd stops.
    conf = layout.SLURM_CONF if host.exists(layout.SLURM_CONF) else os.path.realpath(host.path(_FETCHED))
    if host.exists(site_slurm.PATH) and not host.exists(_FETCHED):
        conf = site_slurm.live_settings(host).get("slurm_conf", conf)
    # Without slurmd no job can start here, even if someone resumes the node.
    services.control(host, "stop", "slurmd")
    if holders.has_jobs(host):
        services.control(host, "start", "slurmd")
        raise Failure("no GPU was reset, because a job has just started on this node")
    try:
        with holders.released(host):
            _clear_mig(host)
            result = _reset(host)
            if not result.ok:
                raise Failure("the GPUs could not be reset", saw=last_lines(result.text, 6))
            forget()
        return result.text
    finally:
        with contextlib.suppress(Failure):  # The check before slurmd starts then names what is wrong.
            change.restore(host)
        _start_slurmd(host, name, conf)
