"""Detect, drain, repair, prove, return: with no playbook running."""

from tests.cluster import slurm
from tests.lab import faults
from tests.lab.process import docker
from tests.repair.site import MENDED, all_idle, boot_id, events, gpuops, kinds


def check(lab, node):
    """What slurmd runs every five minutes."""
    lab.exec(node, ["gpuops-health"])


def test_xid_79_waits_for_the_job_and_is_mended_by_a_reboot_though_the_controller_restarts(lab):
    booted = boot_id(lab, "gpu2")
    job = slurm.start_waiting_job(lab, "gpu2", "--gpus=2", status=1)
    faults.apply(lab, "xid-79")
    check(lab, "gpu2")
    assert job in events(lab, "drained")[0]["jobs"]
    due = gpuops(lab, "status")["time"] + 30
    lab.wait_for(lambda: gpuops(lab, "status")["watch"]["time"] > due, "three more looks", 120)
    assert slurm.job(lab, job)["JobState"] == "RUNNING" and "reboot" not in slurm.states(lab)["gpu2"]
    assert slurm.release(lab, "gpu2", job)[0] == "FAILED"
    why = gpuops(lab, "why", job)
    assert (why["fault"], why["cause"], why["finding"]["nodes"]) == ("node", "gpu-fell-off-bus", ["gpu2"])

    lab.wait_for(lambda: "reboot issued" in slurm.states(lab)["gpu2"], "the reboot")
    lab.restart("ctl")

    told = events(lab, "returned")
    assert kinds(told) == MENDED and (told[1]["cause"], told[1]["action"]) == ("gpu-fell-off-bus", "reboot")
    assert boot_id(lab, "gpu2") not in ("", booted)
    all_idle(lab)


def test_a_failed_remap_waits_for_a_person_who_returns_the_node_with_the_gate(lab):
    faults.apply(lab, "remap-failure")
    check(lab, "gpu2")
    told = events(lab, "needs-person")
    assert kinds(told) == ["drained", "needs-person"] and told[1]["action"] == "replace"
    assert told[1]["serial"] in lab.sh("gpu2", f"nvidia-smi -q -i {told[1]['bus_id']} | grep Serial").stdout.split()
    job = slurm.submit(lab, "true", "--gpus=1")
    lab.wait_for(lambda: slurm.job(lab, job)["JobState"] == "COMPLETED", "a job on the other node")

    run = lab.playbook("status", inventory=lab.site)
    assert run.changed == 0 and "gpu2: IDLE+DRAIN, gpuops-health: gpu-ecc-error, needs a person" in slurm.summary(run)
    assert told[1]["serial"] in run.output and "driver 5" in run.output

    faults.remove(lab, "remap-failure")
    assert gpuops(lab, "gate", "--nodes=gpu2", user="root")["returned"] == ["gpu2"]
    assert kinds(events(lab, "returned")) == ["drained", "needs-person", "returned"]
    all_idle(lab)


def test_scontrol_reboot_reboots_a_node_and_returns_it(lab):
    booted = boot_id(lab, "gpu1")
    lab.sh("ctl", "scontrol reboot ASAP gpu1")
    lab.wait_for(lambda: boot_id(lab, "gpu1") not in ("", booted), "the reboot", 120)
    all_idle(lab)
    assert lab.read("ctl", "/shared/command.jsonl") == ""


def test_the_breaker_stops_repair_while_both_nodes_are_out(lab):
    for node in ("gpu1", "gpu2"):
        faults.apply(lab, "remap-pending", node)
    for node in ("gpu1", "gpu2"):
        check(lab, node)
    assert events(lab, "needs-person")[-1]["node"] == "gpu[1-2]" and gpuops(lab, "status")["watch"]["breaker"]
    assert set(slurm.states(lab).values()) == {"drained gpuops-health: gpu-ecc-error"}

    lab.sh("ctl", "scontrol update NodeName=gpu1 State=DRAIN Reason=mine")
    told = events(lab, "returned")
    assert kinds(one for one in told if one["node"] == "gpu2") == MENDED
    assert slurm.states(lab)["gpu1"] == "drained mine" and not gpuops(lab, "check", host="gpu1")["healthy"]
    faults.remove(lab, "remap-pending", "gpu1")
    lab.sh("ctl", "scontrol update NodeName=gpu1 State=RESUME; : >/shared/webhook.jsonl; : >/shared/command.jsonl")
    assert [one["node"] for one in events(lab, "returned")] == ["gpu1"]
    all_idle(lab)


def test_the_backup_controller_finishes_a_repair_that_the_first_began(lab):
    faults.apply(lab, "remap-pending")
    check(lab, "gpu2")
    events(lab, "drained")
    lab.wait_for(lambda: "reboot issued" in slurm.states(lab)["gpu2"], "the reset")
    docker("kill", lab.container("ctl"))
    try:
        assert kinds(events(lab, "returned", host="ctl2", timeout=480)) == MENDED
    finally:
        lab.restart("ctl")
    # No controller answers while the first takes control back.
    lab.wait_for(lambda: lab.exec("ctl", ["sinfo"], check=False).returncode == 0, "the first controller", 120)
    all_idle(lab)
