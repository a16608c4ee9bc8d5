"""The health check, as the real slurmd runs it."""

from tests.cluster import slurm
from tests.lab import faults

CHECK = "/usr/local/sbin/gpuops-health"


def reason(lab, node):
    """Why the node is drained; `none` if it is not, though Slurm may still show an old reason."""
    state, why = lab.exec("ctl", ["sinfo", "--noheader", f"--nodes={node}", "--format=%T %E"]).stdout.split(None, 1)
    return why.strip() if state.startswith("drain") else "none"


def test_slurmd_drains_a_node_that_lost_a_gpu_and_keeps_an_administrators_reason(lab):
    lab.exec("gpu2", ["env", "-i", CHECK])
    assert reason(lab, "gpu2") == "none"
    try:
        with faults.injected(lab, "missing-gpu", node="gpu2"):
            lab.exec("gpu2", ["systemctl", "restart", "slurmd"])
            lab.wait_for(lambda: reason(lab, "gpu2") != "none", "the drain", timeout=30)
            assert reason(lab, "gpu2") == "gpuops-health: gpu-missing"
            lab.exec("ctl", ["scontrol", "update", "NodeName=gpu2", "State=DRAIN", "Reason=new riser ordered"])
            lab.exec("gpu2", ["env", "-i", CHECK])
            assert reason(lab, "gpu2") == "new riser ordered"
        assert reason(lab, "gpu1") == "none"
    finally:
        lab.exec("ctl", ["scontrol", "update", "NodeName=gpu2", "State=RESUME"], check=False)


def test_a_batch_job_leaves_a_sick_node_without_a_hold(lab):
    def job():
        return lab.exec("ctl", ["scontrol", "show", "job", job_id]).stdout

    try:
        with faults.injected(lab, "remap-pending", node="gpu2"):
            argv = [
                "sbatch",
                "--parsable",
                "--chdir=/tmp",
                "--nodelist=gpu2",
                "--gpus=2",
                "--wrap=touch ran-$(hostname)",
            ]
            job_id = lab.exec("ctl", argv, user="admin").stdout.strip()
            lab.wait_for(lambda: "Restarts=1" in job() and "JobState=PENDING" in job(), "the requeue", timeout=60)
            assert reason(lab, "gpu2") == "gpuops-health: gpu-ecc-error" and "Priority=0 " not in job()
            assert '"action":"reset"' in lab.exec("ctl", ["scontrol", "show", "node", "gpu2"]).stdout
            slurm.hurry(lab, job_id, "ReqNodeList=")
            lab.wait_for(lambda: "JobState=COMPLETED" in job(), "the job", timeout=90)
        assert lab.sh("gpu1", "rm /tmp/ran-gpu1").returncode == 0 and "ran-" not in lab.sh("gpu2", "ls /tmp").stdout
    finally:
        lab.exec("ctl", ["scontrol", "update", "NodeName=gpu2", "State=RESUME"], check=False)


def test_the_metrics_name_the_job_on_a_gpu(lab):
    script = (
        "sudo systemctl start gpuops-metrics; echo $SLURM_JOB_ID; cat /var/lib/prometheus/node-exporter/gpuops.prom"
    )
    job_id, *lines = lab.exec("ctl", ["srun", "--chdir=/", "--gpus=1", "sh", "-c", script], user="admin").stdout.split(
        "\n"
    )
    jobs = [line for line in lines if line.startswith("gpuops_gpu_job")]
    assert len(jobs) == 1 and f'job_id="{job_id}",user="admin"' in jobs[0]
    assert len([line for line in lines if line.startswith("gpuops_gpu_power_watts")]) == 2


def test_a_fatal_xid_drains_its_node_with_no_check_running(lab):
    try:
        with faults.injected(lab, "xid-79", node="gpu2"):
            lab.wait_for(lambda: reason(lab, "gpu2") == "gpuops-health: gpu-fell-off-bus", "the drain", timeout=15)
    finally:
        lab.exec("ctl", ["scontrol", "update", "NodeName=gpu2", "State=RESUME"], check=False)
