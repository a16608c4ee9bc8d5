"""The gate's floors, retests, burn-in and switches, on H100 nodes with InfiniBand."""

import pytest

from tests.cluster import slurm
from tests.cluster.gating import Gate, found, told
from tests.lab import faults
from tests.lab.cluster import Lab
from tests.machines import fabric


@pytest.fixture(scope="module")
def lab():
    running = Lab("network", machine="h100-ib")
    running.down()
    try:
        running.up().deploy()
        yield running
    finally:
        running.down()


def validate(lab, *variables):
    lab.validate(*(word for variable in variables for word in ("-e", variable)))
    return lab.report()


def state(lab):
    return slurm.state_once_empty(lab, "gpu2").split()[0]


def test_with_every_node_slow_the_gate_fails_with_no_floor_set_and_no_history(lab):
    with faults.injected(lab, "slow-node", "gpu1"), faults.injected(lab, "slow-node", "gpu2"):
        report = validate(lab)
    assert (found(report), report["drained"]) == ([("slow-cluster", ["gpu1", "gpu2"])], []), told(report)
    assert "the floor is 170 (2 GPUs of 8 x H100 SXM5)" in report["findings"][0]["evidence"]


def test_a_slow_node_that_is_retested_alone_stays_drained_until_it_is_mended(lab):
    with faults.injected(lab, "slow-node"):
        assert validate(lab, "validation_drain_slow=true")["drained"] == ["gpu2"]
        report = validate(lab, "validation_nodes=gpu2")
        assert (found(report), state(lab)) == ([("slow-node", ["gpu2"])], "drained"), told(report)
    report = validate(lab, "validation_nodes=gpu2")
    assert (report["verdict"], report["returned"], report["hosts"]) == ("pass", ["gpu2"], ["gpu1", "gpu2"])
    assert report["nodes"]["gpu1"]["borrowed"] and [run[1] for run in report["nodes"]["gpu2"]["trend"]][-1] > 300


def test_a_burn_in_repeats_the_rounds(lab):
    report = Gate(lab, "ctl")(burn_in="20s")
    assert report["verdict"] == "pass" and report["burn_in"]["passes"] > 1, told(report)


def test_the_switches_reach_the_gate_and_slurms_topology(lab):
    leaves = {node: fabric.start(lab, node) for node in ("gpu1", "gpu2")}
    assert len(set(leaves.values())) == 2
    gate = Gate(lab, "ctl")
    for node in leaves:
        lab.exec(node, ["/usr/local/sbin/gpuops-health"])
    assert {node: row["switch"] for node, row in gate()["nodes"].items()} == leaves

    for node in leaves:
        lab.sh(node, "rm /run/gpuops-leaf; mkdir /run/gpuops-leaf")
    for kind, key in (("tree", "SwitchName"), ("block", "BlockName")):
        lab.deploy("--tags=slurm", "-e", f"slurm_topology={kind}")
        assert f"{key}={leaves['gpu2']} " in lab.sh("ctl", "scontrol show topology").stdout
        report = gate()
        assert (report["verdict"], report["nodes"]["gpu2"]["switch"]) == ("pass", leaves["gpu2"]), told(report)
