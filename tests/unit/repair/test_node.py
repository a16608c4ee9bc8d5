"""The node's side: Slurm's RebootProgram, and the reset."""

import contextlib
import os
import subprocess

import pytest

from ansible_collections.gpuops.cluster.plugins.module_utils.agent.command import main
from ansible_collections.gpuops.cluster.plugins.module_utils.agent.repair import request, reset
from ansible_collections.gpuops.cluster.plugins.module_utils.base.failure import Failure
from ansible_collections.gpuops.cluster.plugins.module_utils.base.host.host import Result
from ansible_collections.gpuops.cluster.plugins.module_utils.deploy.slurm import reboots

REASON = "gpuops-health: gpu-ecc-error: {} : reboot issued [slurm@2026-01-02T03:04:06]"
ASKED = REASON.format(request.write("reset", 1700000000))
ASKED_BY_0_2_0 = REASON.format("GPU reset at 2026-01-02 03.04.05")
LAST = "/var/lib/gpuops/last-reset-request"
ISSUED = "DOWN+DRAIN+REBOOT_ISSUED"


@pytest.fixture
def reboot(host, monkeypatch, capfd):
    """Runs `gpuops reboot`, with damaged settings, and then the real script on that answer. Returns what was done."""
    monkeypatch.setattr(main, "Host", lambda root: host.put("/etc/gpuops/settings.json", "{"))

    def run(state, reason):
        host.on("scontrol", out=f"NodeName=gpu1\n   State={state} X=1\n   Reason={reason}" if state else "")
        assert main.main(["reboot", "gpu1"]) == 0
        return reboot_program(host, f"echo {capfd.readouterr().out}")

    return run


def reboot_program(host, answer):
    host.put("/program", reboots.reboot_program("gpu1"), 0o755).put("/did")
    host.put("/bin/systemd-run", '#!/bin/sh\nshift\nexec "$@"\n', 0o755)
    host.put("/bin/systemctl", '#!/bin/sh\necho "$1" >> did\n', 0o755)
    host.put("/bin/gpuops", f'#!/bin/sh\n[ "$1" = reboot ] || exec echo "$1" >> did\n{answer}\n', 0o755)
    environment = {"PATH": f"{host.path('/bin')}:{os.environ['PATH']}"}
    subprocess.run([host.path("/program")], cwd=host.root, env=environment, check=True, timeout=20)
    return host.read("/did").strip()


@pytest.mark.parametrize(
    ("state", "reason", "did"),
    [
        (ISSUED, ASKED, "reset"),
        (ISSUED, ASKED_BY_0_2_0, "reset"),
        (ISSUED, ASKED_BY_0_2_0.replace("GPU reset", "reboot"), "reboot"),
        (ISSUED, REASON.format(request.write("reboot", 1700000000)), "reboot"),
        ("", "the controller does not answer", "reboot"),
        ("DOWN+REBOOT_ISSUED", "reboot requested : reboot issued", "reboot"),
        (ISSUED, "mine: GPU reset at 2026-01-02 03.04.05", "reboot"),
        ("ALLOCATED+POWERING_UP", "", "reboot"),
        ("MIXED", ASKED, ""),
        ("IDLE+DRAIN", "fan DOWN", ""),
    ],
)
def test_the_program_does_what_the_nodes_state_asks(reboot, state, reason, did):
    assert reboot(state, reason) == did


@pytest.mark.parametrize("answer", ["exit 1", "no-such-python", "echo Traceback", "kill -9 $$"])
def test_a_damaged_command_still_reboots_the_node(host, answer):
    assert reboot_program(host, answer) == "reboot"


@pytest.mark.parametrize("words", ["", "please be so kind", "GPU reset at %Y-%m-%d %H.%M.%S", "reboot"])
@pytest.mark.parametrize("action", ["reset", "reboot"])
def test_rewording_a_request_changes_nothing(reboot, monkeypatch, action, words):
    monkeypatch.setitem(request._FOR_PEOPLE, action, words)
    assert reboot(ISSUED, REASON.format(request.write(action, 1700000000))) == action


@pytest.mark.parametrize("asked", [ASKED, ASKED_BY_0_2_0])
def test_an_old_request_does_not_turn_an_administrators_reboot_into_a_reset(reboot, asked):
    again = REASON.format(request.write("reset", 1700000900))
    assert [reboot(ISSUED, reason) for reason in (asked, asked, again)] == ["reset", "reboot", "reset"]


def test_a_reset_that_0_2_0_carried_out_is_not_repeated(host, reboot):
    host.put(LAST, "GPU reset at 2026-01-02 03.04.05\n")
    assert reboot(ISSUED, ASKED_BY_0_2_0) == "reboot"


@pytest.fixture
def node(host):
    """An HGX board with DCGM. `steps` has what was done, in order."""
    host.steps = []

    def systemctl(argv):
        if argv[1] == "show":
            active = argv[-1] in ("nvidia-dcgm", "nvidia-fabricmanager", "nvidia-persistenced")
            return Result(0, "ActiveState=active" if active else "")
        if argv[1] in ("start", "stop", "restart"):
            options = host.read("/run/gpuops/slurmd-booted.env").strip()
            host.steps.append(f"{argv[1]} {argv[2].replace('nvidia-', '')} {options}".strip())
        return None

    host.put("/etc/slurm/gpuops-slurmd.env", 'SLURMD_OPTIONS="-N gpu1"\n').on("systemctl", do=systemctl)
    host.on("scontrol", out="NodeName=gpu1\n State=DOWN+DRAIN+REBOOT_ISSUED")
    return host.on("nvidia-smi", "--gpu-reset", do=lambda argv: host.steps.append("reset"))


STOPS = ["stop slurmd", "stop dcgm", "stop fabricmanager", "stop persistenced"]
STARTS = ["start persistenced", "start fabricmanager", "start dcgm", 'restart slurmd SLURMD_OPTIONS="-N gpu1 -b"']


def run(node):
    reset.run(node, "gpu1", lambda: node.steps.append("forget"))


def test_what_holds_the_gpus_is_stopped_for_the_reset(node):
    run(node)
    assert node.steps == [*STOPS, "reset", "forget", *STARTS]
    assert not node.glob("/run/gpuops/*") and not node.glob("/run/systemd/system/*/*")


@pytest.mark.parametrize("status", [0, 19])
def test_nvidia_drm_is_unloaded_for_the_reset_and_loaded_again(node, status):
    for program in ("rmmod", "modprobe"):
        node.on(program, do=lambda argv: node.steps.append(" ".join(argv)))
    with contextlib.suppress(Failure):
        run(node.put("/sys/module/nvidia_drm/refcnt", "0").on("nvidia-smi", "--gpu-reset", rc=status))
    assert node.steps == [*STOPS, "rmmod nvidia_drm", *["forget"] * (not status), "modprobe nvidia_drm", *STARTS]


def test_a_reset_that_is_refused_forgets_nothing_and_brings_all_back(node):
    with pytest.raises(Failure, match="In use by another client"):
        run(node.on("nvidia-smi", "--gpu-reset", rc=19, out="GPU 0: In use by another client"))
    assert node.steps == [*STOPS, *STARTS] and len(node.ran("nvidia-smi", "--gpu-reset")) == 3


def test_a_node_that_was_resumed_meanwhile_reports_no_boot(node):
    run(node.on("scontrol", out="NodeName=gpu1\n State=IDLE+NOT_RESPONDING"))
    assert node.steps[-1] == "restart slurmd"


def test_a_boot_is_reported_to_a_controller_that_is_about_to_send_the_request_again(node):
    run(node.on("scontrol", out="NodeName=gpu1\n State=IDLE+DRAIN+REBOOT_REQUESTED"))
    assert node.steps[-1] == STARTS[-1]


def test_nothing_is_reset_under_a_job(node):
    with pytest.raises(Failure, match="a job runs"):
        run(node.put("/proc/77/cmdline", "slurmstepd: [12.batch]\0"))
    assert node.steps == []
