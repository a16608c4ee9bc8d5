"""Interrupted deployments, one host alone, a backup controller and a new key. The tests build on each other."""

import contextlib
import os
import signal
import subprocess

import pytest

from tests.cluster import slurm
from tests.lab.cluster import Lab
from tests.lab.playbooks import BIN
from tests.lab.process import ROOT, docker

ALONE = {"slurm_controller": ["ctl"], "slurm_compute": ["ctl"]}
PAIR = {"slurm_controller": ["ctl", "ctl2"], "slurm_compute": ["gpu1"]}
FAILOVER = {"slurm_state_dir": "/shared/slurm", "slurm_config": {"SlurmctldTimeout": 10}}


@pytest.fixture(scope="module")
def lab():
    running = Lab("ops")
    running.down()
    running.up(nodes={})
    running.add_nodes({"ctl": 1}, shared=True)
    yield running
    running.down()


def kill_deployment(lab, inventory, reached):
    """End Ansible, and with it whatever it was running on the host, as soon as the shell test holds there."""
    argv = [BIN / "ansible-playbook", "-i", inventory, ROOT / "playbooks/slurm-cluster.yml"]
    log, env = lab.state / "killed.log", {**os.environ, **lab.environment()}
    with (
        log.open("w") as out,
        subprocess.Popen(
            argv, cwd=ROOT, env=env, start_new_session=True, stdin=subprocess.DEVNULL, stdout=out, stderr=out
        ) as play,
    ):
        try:
            wait = f"timeout 10 sh -c 'until {reached}; do sleep 0.05; done'"
            lab.wait_for(
                lambda: play.poll() is not None or not lab.sh("ctl", wait, check=False).returncode, reached, 500
            )
            assert play.poll() is None, log.read_text()[-4000:]
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(play.pid, signal.SIGKILL)
    lab.sh("ctl", KILL_ADMINS_PROCESSES)


# Every descendant of the SSH server's sessions.
KILL_ADMINS_PROCESSES = """
below() { for child in $(ps -o pid= --ppid "$1"); do echo "$child"; below "$child"; done; }
kill -KILL $(below "$(systemctl show --property=MainPID --value ssh)") 2>/dev/null || true
"""


def test_a_deployment_killed_three_times_completes_on_one_host_with_one_gpu(lab):
    inventory = lab.write_inventory("alone.yml", ALONE)
    kill_deployment(lab, inventory, "[ -e /usr/sbin/dkms ]")  # While dpkg unpacks what the driver needs.
    kill_deployment(lab, inventory, "[ -e /usr/sbin/munged ]")  # While it unpacks Slurm.
    kill_deployment(lab, inventory, "[ -e /etc/slurm/slurm.conf ]")  # Between writing the files and the start.
    assert "A container job ran on ctl" in lab.deploy(inventory=inventory).output
    assert not lab.sh("ctl", "dpkg --audit; ls /usr/sbin | grep policy-rc.d.gpuops || true").stdout
    run = lab.validate("-e", "num_gpus=1", inventory=inventory, check=True)
    assert lab.report()["verdict"] == "pass" and "no bandwidth was measured" in slurm.summary(run)


def test_a_backup_controller_is_refused_without_shared_state(lab):
    lab.add_nodes({"ctl2": 0}, shared=True)
    lab.add_nodes({"gpu1": 2})
    run = lab.deploy(inventory=lab.write_inventory("pair.yml", PAIR), check=False)
    assert run.rc and "needs shared state" in run.output and run.changed == 0
    unshared = {**FAILOVER, "slurm_state_dir": "/var/spool/slurmctld"}
    run = lab.deploy(inventory=lab.write_inventory("pair.yml", PAIR, unshared), check=False)
    assert run.rc and "do not share /var/spool/slurmctld" in slurm.summary(run)


def test_a_new_node_is_held_until_it_passes_the_gate_and_the_queue_moves_with_the_state(lab):
    held = slurm.submit(lab, "true", "--hold")
    inventory = lab.write_inventory("pair.yml", PAIR, {**FAILOVER, "slurm_hold_until_gated": True})
    lab.deploy("--tags=slurm", inventory=inventory)
    assert slurm.job(lab, held)["JobState"] == "PENDING"
    assert slurm.states(lab) == {"gpu1": "drained gpuops-new: has not passed the gate yet"}
    lab.validate(inventory=inventory, check=True)
    lab.wait_for(lambda: slurm.states(lab) == {"gpu1": "idle"}, "the node to open")


def serves(lab, host):
    return lab.exec(host, ["squeue"], check=False).returncode == 0


def test_what_was_set_while_the_backup_was_in_charge_is_handed_back(lab):
    inventory = lab.write_inventory("pair.yml", PAIR, FAILOVER)
    lab.sh("ctl", "systemctl stop slurmctld")
    lab.wait_for(lambda: serves(lab, "ctl2"), "the backup to take over", 180)
    lab.sh("ctl2", "scontrol create PartitionName=urgent Nodes=gpu1")
    lab.sh(
        "ctl2", "scontrol create reservation=later start=now+7days duration=60 users=root partition=urgent nodes=gpu1"
    )
    number = slurm.start_waiting_job(lab, "gpu1", "--partition=urgent", "--time=60")  # It ends before the reservation.
    run = lab.playbook("upgrade", "-e", "slurm_install_version=26.05", inventory=inventory, check=False)
    assert run.changed == 0 and "its backup is in charge" in slurm.summary(run)

    for change in ("{}", '{"slurm_config": {"SlurmctldTimeout": 10, "AuthInfo": "ttl=299"}}'):
        lab.deploy("--tags=slurm", "--skip-tags=verify", "-e", change, inventory=inventory)
        assert "at ctl is UP" in lab.sh("ctl", "scontrol ping").stdout
        assert "PartitionName=urgent" in lab.sh("ctl", "scontrol show reservation later").stdout
        assert slurm.job(lab, number)["JobState"] == "RUNNING"
    assert slurm.release(lab, "gpu1", number) == ("COMPLETED", "0:0")
    lab.sh("ctl", "scontrol delete reservation=later")  # No job without a time limit starts before it.


def test_a_controller_that_still_runs_does_not_leave_the_inventory(lab):
    inventory = lab.write_inventory("promoted.yml", {**PAIR, "slurm_controller": ["ctl2"]}, FAILOVER)
    run = lab.deploy("--tags=slurm", inventory=inventory, check=False)
    assert run.changed == 0 and "on ctl: systemctl disable --now slurmctld" in slurm.summary(run)


def test_a_lost_first_controller_is_restored_while_the_backup_serves(lab, tmp_path):
    inventory = lab.write_inventory("pair.yml", PAIR, FAILOVER)
    number = slurm.start_waiting_job(lab, "gpu1")
    lab.playbook("backup", "-e", f"backup_dir={tmp_path}", inventory=inventory)
    lab.reset("ctl")
    lab.wait_for(lambda: serves(lab, "ctl2"), "the backup to take over", 180)
    lab.sh("ctl2", "scontrol create PartitionName=since Nodes=gpu1")
    later = slurm.submit(lab, "true", "--hold", "--partition=since", host="ctl2")

    lab.playbook("restore", "-e", f"backup_restore_from={next(tmp_path.iterdir())}", inventory=inventory)

    assert "at ctl is UP" in lab.sh("ctl", "scontrol ping").stdout
    assert slurm.job(lab, later)["JobState"] == "PENDING"
    assert slurm.release(lab, "gpu1", number) == ("COMPLETED", "0:0")


def test_the_key_rotates_and_the_backup_takes_over_under_a_running_job(lab):
    number = slurm.start_waiting_job(lab, "gpu1", "--gpus=1")
    old = lab.sh("ctl", "sha256sum /etc/munge/munge.key").stdout
    lab.deploy(
        "--tags=slurm", "-e", "slurm_rotate_munge_key=true", inventory=lab.write_inventory("pair.yml", PAIR, FAILOVER)
    )
    keys = {lab.sh(node, "sha256sum /etc/munge/munge.key").stdout for node in ("ctl", "ctl2", "gpu1")}
    assert len(keys) == 1 and old not in keys

    docker("kill", lab.container("ctl"))

    lab.wait_for(lambda: serves(lab, "ctl2"), "the backup to take over", 180)
    assert slurm.release(lab, "gpu1", number, host="ctl2") == ("COMPLETED", "0:0")
    assert lab.exec("ctl2", ["srun", "--chdir=/", "--gpus=2", "hostname"], user=slurm.USER).stdout == "gpu1\n"
