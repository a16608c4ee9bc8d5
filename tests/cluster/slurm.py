"""Slurm as its users see it, for tests on a lab."""

import time

USER = "admin"


def submit(lab, script, *options, host="ctl"):
    argv = ["sbatch", "--parsable", "--chdir=/tmp", "--output=/dev/null", *options, f"--wrap={script}"]
    return lab.exec(host, argv, user=USER).stdout.strip()


def job(lab, number, host="ctl"):
    words = lab.exec(host, ["scontrol", "show", "job", number]).stdout.split()
    return dict(word.split("=", 1) for word in words if "=" in word)


def hurry(lab, number, *changes):
    """Spare a requeued job the two minutes that Slurm makes it wait. Slurm sets that delay when the epilog ends."""
    state = ["squeue", "--noheader", f"--jobs={number}", "--format=%T"]
    lab.wait_for(lambda: set(lab.exec("ctl", state).stdout.split()) == {"PENDING"}, f"the requeue of job {number}", 120)
    time.sleep(2)
    lab.exec("ctl", ["scontrol", "update", f"JobId={number}", *changes, "StartTime=now"])


def start_waiting_job(lab, node, *options, status=0):
    """A job that is past its prolog, and runs until release() is called for its node."""
    lab.exec(node, ["rm", "-f", "/tmp/go", "/tmp/begun"])
    script = f"touch /tmp/begun; until [ -e /tmp/go ]; do sleep 0.5; done; exit {status}"
    number = submit(lab, script, f"--nodelist={node}", "--no-requeue", *options)
    lab.wait_for(lambda: lab.exec(node, ["test", "-e", "/tmp/begun"], check=False).returncode == 0, "the job to start")
    return number


def release(lab, node, number, host="ctl"):
    """Let the job end, and return its state and exit status."""
    lab.exec(node, ["touch", "/tmp/go"])
    lab.wait_for(lambda: job(lab, number, host)["JobState"] not in ("RUNNING", "COMPLETING"), "the job to end", 120)
    return job(lab, number, host)["JobState"], job(lab, number, host)["ExitCode"]


def states(lab):
    lines = lab.exec("ctl", ["sinfo", "--noheader", "--Node", "--format=%N %T %E"]).stdout.splitlines()
    shown = dict(line.split(" ", 1) for line in lines)
    return {name: "idle" if text.startswith("idle ") else text for name, text in shown.items()}  # Old reasons linger.


def state_once_empty(lab, node):
    """A drained node's state and reason. A gate returns before the epilog of its job has ended."""
    lab.wait_for(lambda: not states(lab)[node].startswith("draining"), f"{node} to be empty")
    return states(lab)[node]


def summary(run):
    """A run's output as one line, for the callback folds long ones."""
    return " ".join(run.output.split())
