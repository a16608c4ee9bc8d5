"""One cluster, from its deployment until power saving is turned off again. The tests run in this order."""

import time

from tests.cluster import slurm
from tests.power import site
from tests.power.cloud import SECRET_KEY
from tests.power.site import IDLE, await_end, await_stop, node

NOWHERE = "i-0123456789abcdef0"
RESUME = ["scontrol", "update", "nodename=gpu1", "state=resume"]


def test_a_deployment_proves_each_machine_and_shows_no_secret(lab):
    lab.cloud.refusals["gpu1"] = "denied"
    run = lab.deploy(inventory=site.inventory(lab, {"gpu2": site.aws(lab, NOWHERE)}), check=False)
    assert run.rc and "gpu[1-2]: this controller cannot stop and start the machine (power-denied)" in slurm.summary(run)
    assert "gpu1: An error occurred (UnauthorizedOperation)" in slurm.summary(run)
    assert f"gpu2: {NOWHERE} is not among the instances in us-east-1" in slurm.summary(run)

    lab.cloud.refusals.clear()
    run = lab.deploy("-vvv", "--diff", inventory=site.inventory(lab))
    assert lab.cloud.acts == [] and SECRET_KEY not in run.output
    assert lab.exec("ctl", ["cat", "/etc/gpuops/power.json"], user=slurm.USER, check=False).returncode


def test_idle_nodes_stop_and_a_job_starts_one_which_stays_on_until_the_job_ends(lab):
    await_stop(lab, "gpu1", "gpu2")
    assert [lab.cloud.state(name) for name in site.NODES] == ["stopped", "stopped"]
    assert "Stopped to save power: gpu[1-2] Out of service: none" in site.status(lab)

    in_container = f"grep -qv 4294967295 /proc/self/uid_map && sleep {2 * IDLE}"
    number = slurm.submit(lab, f"srun --container-image={lab.job_image} sh -c '{in_container}'", "--gpus=1")
    job = await_end(lab, number)
    assert (job["JobState"], job["NodeList"], job["Restarts"]) == ("COMPLETED", "gpu1", "0")
    assert lab.cloud.acts[-1] == ("gpu1", "start") and lab.cloud.state("gpu1") == "running"
    assert lab.exec("gpu1", ["systemctl", "show", "--value", "-pResult", "gpuops-ready"]).stdout == "success\n"
    await_stop(lab, "gpu1")
    assert lab.read("ctl", site.EVENTS) == ""


def test_without_capacity_the_job_runs_on_the_other_node_and_the_first_is_tried_again(lab):
    lab.cloud.refusals["gpu1"] = "capacity"
    number = slurm.submit(lab, "true", "--gpus=1")
    lab.wait_for(lambda: "DOWN" in node(lab, "gpu1")[0], "the start to fail")
    reason = node(lab, "gpu1")[1]
    assert reason.startswith("gpuops-power: power-no-capacity: An error occurred (InsufficientInstanceCapacity)")
    assert reason in site.status(lab)
    job = await_end(lab, number)
    assert (job["JobState"], job["NodeList"], job["Restarts"]) == ("COMPLETED", "gpu2", "1")
    drained, returned = site.events(lab, 2)
    assert (drained["event"], drained["cause"], returned["event"]) == ("drained", "power-no-capacity", "returned")
    assert drained["evidence"].endswith("Insufficient capacity.")
    await_stop(lab, "gpu1", "gpu2")


def test_a_permission_error_waits_for_a_person(lab):
    lab.cloud.refusals["gpu1"] = "denied"
    lab.exec("ctl", ["scontrol", "update", "nodename=gpu1", "state=power_up"])
    assert [(one["event"], one["cause"]) for one in site.events(lab, 2)] == [
        ("drained", "power-denied"),
        ("needs-person", "power-denied"),
    ]
    lab.wait_for(lambda: "POWERED_DOWN" in node(lab, "gpu1")[0], "SuspendTimeout", 120)
    time.sleep(15)  # The service has looked again.
    assert node(lab, "gpu1")[0] >= {"DOWN", "DRAIN"} and "needs a person" in site.status(lab)
    lab.exec("ctl", RESUME)
    site.events(lab, 3)


def test_a_node_is_checked_as_it_starts_and_is_not_stopped_while_it_is_drained(lab):
    lab.exec("ctl", ["scontrol", "update", "nodename=gpu1", "state=power_up"])
    lab.wait_for(lambda: node(lab, "gpu1")[0] == {"IDLE"}, "gpu1 to start", 120)
    lab.exec("gpu1", ["sed", "-i", "s/^tmpfs/#tmpfs/", "/etc/fstab"])
    lab.exec("ctl", ["scontrol", "update", "nodename=gpu1", "state=power_down"])
    await_stop(lab, "gpu1")

    job = await_end(lab, slurm.submit(lab, "touch /var/tmp/ran", "--gpus=1"))
    assert (job["JobState"], job["NodeList"], job["Restarts"]) == ("COMPLETED", "gpu2", "1")
    assert lab.exec("gpu1", ["test", "-e", "/var/tmp/ran"], check=False).returncode
    lab.exec("ctl", ["scontrol", "update", "nodename=gpu2", "state=drain", "reason=new fan"])
    time.sleep(IDLE + 15)
    assert node(lab, "gpu1") == ({"IDLE", "DRAIN"}, "gpuops-health: mount-missing")
    assert node(lab, "gpu2") == ({"IDLE", "DRAIN"}, "new fan")
    lab.sh("gpu1", "sed -i 's/^#tmpfs/tmpfs/' /etc/fstab; mount /scratch")
    lab.exec("ctl", ["scontrol", "update", "nodename=gpu[1-2]", "state=resume"])


def test_a_deployment_a_gate_and_the_status_leave_a_stopped_node_out(lab):
    inventory = site.inventory(lab, slurm_power_keep_warm=1)
    lab.deploy("-e", "slurm_power_wake=true", inventory=inventory)
    await_stop(lab, "gpu2")
    lab.cloud.acts.clear()

    run = lab.deploy(inventory=inventory)
    assert "Left out, as stopped to save power: gpu2." in slurm.summary(run) and "gpu2: stopped" in slurm.summary(run)
    assert run.changed == 0 and "DRAIN" not in node(lab, "gpu2")[0]
    run = lab.validate(inventory=inventory, check=True)
    assert "NOT JUDGED Left out, stopped to save power: gpu2." in slurm.summary(run)
    assert {name: row["verdict"] for name, row in lab.report()["nodes"].items()} == {"gpu1": "pass", "gpu2": "skipped"}
    run = lab.playbook("status", inventory=inventory)
    assert "Stopped to save power: gpu2" in slurm.summary(run) and "UNREACHABLE" not in run.output
    assert lab.cloud.acts == []

    lab.validate("-e", "validation_nodes=gpu2", inventory=inventory, check=True)
    assert lab.cloud.acts[0] == ("gpu2", "start")


def test_a_node_that_missed_a_change_takes_no_job_until_a_run_wakes_it(lab):
    site.stop_only_gpu2(lab)
    inventory = site.inventory(lab, slurm_power_keep_warm=1, startup_scripts_compute=["touch /var/tmp/new"])
    assert "gpu2 missed a change of mounts or users or scripts" in slurm.summary(lab.deploy(inventory=inventory))
    states, reason = node(lab, "gpu2")
    assert "DRAIN" in states and reason.startswith("gpuops-power: node-out-of-date: ")

    run = lab.deploy("-e", "slurm_power_wake=1", inventory=inventory)
    assert "Started for this run: gpu2." in slurm.summary(run) and "A container job ran" in slurm.summary(run)
    await_stop(lab, "gpu2")
    assert await_end(lab, slurm.submit(lab, "test -e /var/tmp/new", "--nodelist=gpu2"))["JobState"] == "COMPLETED"


def test_an_upgrade_leaves_a_stopped_node_out_and_then_wakes_it(lab):
    inventory = site.inventory(lab, slurm_power_keep_warm=1, startup_scripts_compute=["touch /var/tmp/new"])
    site.stop_only_gpu2(lab)
    version = ["-e", f"nvidia_driver_version={site.NEXT_DRIVER}"]
    run = lab.playbook("upgrade", *version, inventory=inventory)
    assert "Left out, as stopped to save power: gpu2." in slurm.summary(run)
    assert "until you run upgrade.yml with -e slurm_power_wake=true" in slurm.summary(run)
    assert "DRAIN" in node(lab, "gpu2")[0]

    lab.playbook("upgrade", *version, "-e", "slurm_power_wake=true", inventory=inventory)
    assert site.NEXT_DRIVER in lab.read("gpu2", "/proc/driver/nvidia/version") and node(lab, "gpu2")[0] == {"IDLE"}


def test_the_sites_own_commands_and_an_instance_that_is_gone(lab):
    post = "import sys, urllib.request as u; print(u.urlopen(sys.argv[1], b'').read().decode())"
    own = {verb: ["python3", "-c", post, f"{lab.cloud.url}/{verb}/gpu2"] for verb in ("start", "stop", "status")}
    lab.deploy("-e", "slurm_power_wake=true", inventory=site.inventory(lab, {"gpu2": {"provider": "command", **own}}))
    await_stop(lab, "gpu1", "gpu2")
    lab.cloud.ask(Action="TerminateInstances", **{"InstanceId.1": lab.cloud.instances["gpu1"]})
    job = await_end(lab, slurm.submit(lab, "true", "--gpus=1"))
    assert (job["JobState"], job["NodeList"]) == ("COMPLETED", "gpu2")
    assert node(lab, "gpu1")[1].startswith(
        f"gpuops-power: power-unknown-instance: {lab.cloud.instances['gpu1']} is term"
    )


def test_turning_it_off_needs_every_node_up_and_leaves_nothing(lab):
    lab.exec("ctl", ["scontrol", "update", "nodename=gpu2", "state=drain", "reason=stay on"])
    inventory = site.inventory(lab, slurm_power=None)
    run = lab.deploy("--limit", "ctl,gpu2", inventory=inventory, check=False)
    assert run.rc and "gpu1: slurm_power is no longer set, and this run does not reach" in slurm.summary(run)

    # Slurm must have ended the stop that followed the failed start.
    lab.wait_for(lambda: "POWERED_DOWN" in node(lab, "gpu1")[0], "gpu1 to stop", 180)
    lab.cloud.switch("gpu1", True)
    lab.wait_for(lambda: "POWERED_DOWN" not in node(lab, "gpu1")[0], "gpu1 to register", 180)
    lab.exec("ctl", ["scontrol", "update", "nodename=gpu[1-2]", "state=resume"])
    lab.deploy(inventory=inventory)
    assert "gpuops-power" not in lab.read("ctl", "/etc/slurm/slurm.conf")
    assert lab.sh("ctl", "find /etc/gpuops /usr/local/sbin -name '*power*'").stdout == ""
    assert lab.sh("gpu1", "find /etc/systemd -name 'gpuops-ready*'").stdout == ""
    assert (
        lab.exec(
            "ctl", ["grep", "-rl", SECRET_KEY, "/etc", "/var/log", "/var/lib", "/var/spool", "/run/log"], check=False
        ).stdout
        == ""
    )
