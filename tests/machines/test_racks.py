"""Two NVLink racks of two trays, with Slurm's own block and IMEX plugins. The tests build on each other."""

import json
import os
import re

import pytest

from tests.cluster import slurm
from tests.cluster.gating import found, told
from tests.lab.cluster import Lab
from tests.lab.standins.driver.build import NEWER
from tests.machines import checks

TRAYS = ("gpu1", "gpu2", "gpu3", "gpu4")
CHANNELS = "/dev/nvidia-caps-imex-channels"


@pytest.fixture(scope="module")
def lab():
    """With LAB_NAME set, the lab stays up, and the next run uses it as it is."""
    own, kept = Lab(os.environ.get("LAB_NAME") or "machines", machine="gb200"), "LAB_NAME" in os.environ
    if not (kept and own.is_up() and own.is_deployed()):
        own.down()
        own.up().deploy()
    yield own
    if not kept:
        own.down()


@pytest.fixture(autouse=True)
def _in_service(lab):
    yield
    print(lab.sh("ctl", "sinfo -N -o '%N %T %E'; squeue; tail -n 25 /var/log/slurm/slurmctld.log").stdout)
    lab.sh("ctl", f"scancel --user={slurm.USER}")
    for node, state in slurm.states(lab).items():
        if state.startswith("drain"):
            lab.sh("ctl", f"scontrol update NodeName={node} State=RESUME")
    lab.wait_for(lambda: set(slurm.states(lab).values()) == {"idle"}, "every node to be idle", 90)


def gpuops(lab, *words):
    return json.loads(lab.exec("ctl", ["gpuops", *words, "--json"], check=False, timeout=400).stdout)


def occupy(lab, node):
    job = slurm.submit(lab, "sleep 900", f"--nodelist={node}", "--exclusive", "--time=60")
    lab.wait_for(lambda: slurm.job(lab, job)["JobState"] == "RUNNING", "the job to start")
    return job


def peers(lab, node):
    return sorted(lab.read(node, "/proc/driver/lab/imex-peers").split())


def daemons(lab):
    return [lab.sh(node, "systemctl show -p MainPID nvidia-imex").stdout for node in TRAYS]


def test_fresh_racks_get_blocks_imex_and_the_memory_mode_and_pass_the_gate_over_nvlink(lab):
    shown = lab.sh("ctl", "scontrol show topology").stdout
    assert re.findall(r"BlockName=nvl-\S+ .*Nodes=(\S+) BlockSize=2", shown) == ["gpu[1-2]", "gpu[3-4]"]
    assert [peers(lab, node) for node in TRAYS] == [["gpu1", "gpu2"]] * 2 + [["gpu3", "gpu4"]] * 2
    assert "NVreg_CoherentGPUMemoryMode=driver" in lab.sh("gpu1", "modprobe --showconfig").stdout
    report = gpuops(lab, "gate")
    assert report["verdict"] == "pass" and "NVLink" not in " ".join(report["not_judged"]), told(report)
    assert max(run["busbw"] or 0 for run in report["runs"] if run["nodes"] == ["gpu1", "gpu2"]) > 500
    assert "Last pass: gpu[1-4] within a day" in lab.sh("ctl", "gpuops status").stdout


def test_each_job_has_a_channel_of_its_own_in_its_container(lab):
    occupy(lab, "gpu3")
    container = ["--gpus=1", f"--container-image={lab.job_image}"]
    assert checks.job(lab, "-wgpu1", *container, "ls", CHANNELS) == "channel2\n"
    assert lab.sh("gpu1", f"ls {CHANNELS}").stdout == ""


def test_slurm_grants_a_retest_across_two_racks(lab):
    refused = lab.exec("ctl", ["salloc", "--immediate=2", "--nodelist=gpu1,gpu3", "true"], user="admin", check=False)
    assert refused.returncode and "Granted" not in refused.stderr
    for node in ("gpu2", "gpu4"):
        occupy(lab, node)
    lab.sh("ctl", "scontrol update NodeName=gpu1 State=DRAIN 'Reason=gpuops-gate: gpu-ecc-error'")
    report = gpuops(lab, "gate", "--nodes=gpu1")
    assert report["returned"] == ["gpu1"], told(report)
    assert ["gpu1", "gpu3"] in [run["nodes"] for run in report["runs"] if run["outcome"] == "pass" and run["ranks"]]


def test_a_tray_without_imex_drains_only_itself_and_returns_with_it(lab):
    def check_health():
        for node in ("gpu1", "gpu2"):
            lab.exec(node, ["/usr/local/sbin/gpuops-health"])
        return {node: state for node, state in slurm.states(lab).items() if state != "idle"}

    lab.sh("gpu2", "systemctl stop nvidia-imex")
    try:
        assert found(gpuops(lab, "gate", "--no-drain", "--nodes=gpu[1-2]")) == [("imex-not-ready", ["gpu2"])]
        assert check_health() == {"gpu2": "drained gpuops-health: imex-not-ready"}
    finally:
        lab.sh("gpu2", "systemctl start nvidia-imex")
    lab.wait_for(lambda: check_health() == {}, "gpu2 to return", 60)


def test_a_node_that_a_person_drained_returns_only_if_it_passes(lab):
    reason = 'ticket 7: new "fan", $HOME'
    lab.exec("ctl", ["scontrol", "update", "NodeName=gpu4", "State=DRAIN", f"Reason={reason}"])
    assert gpuops(lab, "gate", "--nodes=gpu4")["returned"] == []
    waiting = slurm.submit(lab, "true", "--nodelist=gpu4")
    lab.exec("gpu4", ["touch", "/proc/driver/lab/wrong"])
    try:
        report = gpuops(lab, "gate", "--nodes=gpu4", "--return")
    finally:
        lab.exec("gpu4", ["rm", "/proc/driver/lab/wrong"])
    assert found(report) == [("wrong-values", ["gpu4"])], told(report)
    assert (slurm.state_once_empty(lab, "gpu4"), slurm.job(lab, waiting)["JobState"]) == (
        f"drained {reason}",
        "PENDING",
    )
    report = gpuops(lab, "gate", "--nodes=gpu4", "--return")
    assert (report["verdict"], report["returned"]) == ("pass", ["gpu4"]), told(report)
    lab.wait_for(lambda: slurm.job(lab, waiting)["JobState"] == "COMPLETED", "the job that waited", 90)


def test_a_new_tray_joins_its_rack_with_no_restart_under_a_running_job(lab):
    job, before = occupy(lab, "gpu1"), daemons(lab)
    lab.add_node("gpu5", gpus=2)
    groups = {"slurm_controller": ["ctl"], "slurm_compute": [*TRAYS, "gpu5"]}
    lab.write_inventory(lab.inventory.name, groups, {"validation_schedule": "2099-01-01 03:00"})
    lab.deploy("--limit=ctl,gpu5")
    lab.wait_for(lambda: peers(lab, "gpu1") == peers(lab, "gpu5") == ["gpu1", "gpu2", "gpu5"], "the trays to connect")
    assert (daemons(lab), slurm.job(lab, job)["JobState"]) == (before, "RUNNING")
    assert "Nodes=gpu[1-2,5] " in lab.sh("ctl", "scontrol show topology").stdout
    assert lab.deploy().changed == 0


def test_the_scheduled_gate_takes_a_node_when_it_falls_idle_although_a_job_waits(lab):
    def passed():
        return sorted(node for node, when in gpuops(lab, "status")["last_pass"].items() if (when or 0) >= began)

    running, began = {node: occupy(lab, node) for node in (*TRAYS, "gpu5")}, gpuops(lab, "status")["time"]
    wide = slurm.submit(lab, "true", "--nodes=4", "--exclusive", "--time=5")
    lab.sh("ctl", "systemctl start gpuops-gate")
    lab.wait_for(lambda: len(gpuops(lab, "status")["due"]) == 5, "every node to be due")
    lab.exec("ctl", ["scancel", running["gpu3"], running["gpu4"]])
    try:
        lab.wait_for(lambda: passed() == ["gpu3", "gpu4"] or lab.sh("ctl", "sleep 5").returncode, "the gate", 300)
    finally:
        print(lab.sh("ctl", "journalctl -o short-precise -u 'gpuops-gate*' -n 60").stdout)
    assert sorted(gpuops(lab, "status")["due"]) == ["gpu1", "gpu2", "gpu5"]
    lab.exec("ctl", ["scancel", running["gpu1"], running["gpu2"]])
    lab.wait_for(lambda: slurm.job(lab, wide)["JobState"] == "COMPLETED", "the wide job", 45)
    lab.sh("ctl", "rm /var/lib/gpuops/gate-due.json; systemctl stop gpuops-gate-due")


def test_a_job_with_a_private_tmp_has_its_channel_too(lab):
    lab.deploy("--tags=slurm", "-e", "slurm_private_tmp=true")
    argv = ["srun", "--chdir=/", "--gpus=1", f"--container-image={lab.job_image}", "ls", CHANNELS]
    done = lab.exec("ctl", argv, user=slurm.USER)
    assert done.stdout == "channel1\n" and "imex" not in done.stderr


def test_a_rack_gets_a_new_driver_in_one_batch(lab):
    lab.playbook("upgrade", "--limit=ctl,gpu3,gpu4", "-e", f"nvidia_driver_version={NEWER}")
    assert NEWER in lab.sh("gpu4", "nvidia-imex --version").stdout and peers(lab, "gpu3") == ["gpu3", "gpu4"]


def test_a_tray_outside_the_limit_that_cannot_be_told_is_named_and_stops_no_other(lab):
    lab.add_node("gpu6", gpus=2)
    lab.write_inventory(lab.inventory.name, {"slurm_controller": ["ctl"], "slurm_compute": [*TRAYS, "gpu5", "gpu6"]})
    lab.sh("gpu2", "systemctl stop nvidia-imex && mv /usr/bin/nvidia-imex /root && cp /bin/false /usr/bin/nvidia-imex")
    run = lab.deploy("--limit=ctl,gpu6")
    assert "gpu2: IMEX there has not taken the changes in its rack" in slurm.summary(run), run.output
    lab.wait_for(lambda: "gpu6" in peers(lab, "gpu1") and "gpu6" in peers(lab, "gpu5"), "the other trays to connect")
    lab.sh("gpu2", "mv /root/nvidia-imex /usr/bin")
    assert "IMEX there" not in slurm.summary(lab.deploy("--limit=ctl,gpu2"))
    lab.wait_for(lambda: "gpu6" in peers(lab, "gpu2"), "gpu2 to connect")
