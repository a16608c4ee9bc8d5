"""Debian's Prometheus, with the targets and the rules that the deployment wrote."""

import json
import re
from urllib.parse import quote

import pytest

from tests.lab import faults
from tests.repair import alert_cases
from tests.repair.site import all_idle, events, gpuops

FOLDER = "/etc/gpuops/prometheus"
CONTROLLER_METRICS = "/var/lib/prometheus/node-exporter/gpuops-controller.prom"
CONFIG = f"""
global: {{scrape_interval: 3s, evaluation_interval: 3s}}
rule_files: [{FOLDER}/alerts.yml]
scrape_configs:
  - job_name: gpuops
    file_sd_configs: [{{files: [{FOLDER}/targets.json]}}]
"""
FETCH = "import sys, urllib.request as u; print(u.build_opener(u.ProxyHandler({})).open(sys.argv[1]).read().decode())"


@pytest.fixture(scope="module")
def query(lab):
    install = "DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends prometheus"
    lab.sh("ctl", f"{install}; command -v promtool || {install} promtool", timeout=300)
    lab.write("ctl", "/etc/prometheus/prometheus.yml", CONFIG)
    lab.sh("ctl", "systemctl restart prometheus")

    def ask(expression):
        url = f"http://127.0.0.1:9090/api/v1/query?query={quote(expression)}"
        answer = lab.exec("ctl", ["python3", "-c", FETCH, url], check=False)
        return [one["metric"] for one in json.loads(answer.stdout)["data"]["result"]] if answer.stdout else []

    yield ask
    lab.sh("ctl", "systemctl disable --now prometheus")


def test_promtool_passes_a_test_of_every_rule(lab, query):
    assert set(alert_cases.CASES) == {rule["alert"] for rule in alert_cases.rules()}
    lab.write("ctl", "/tmp/cases.yml", alert_cases.for_promtool(f"{FOLDER}/alerts.yml"))
    assert "SUCCESS" in lab.sh("ctl", "promtool test rules /tmp/cases.yml").stdout
    lab.sh("ctl", "promtool check config /etc/prometheus/prometheus.yml")
    lab.sh("ctl", f"promtool check metrics <{CONTROLLER_METRICS}")


def test_prometheus_scrapes_every_host_and_alerts_on_a_gpu_that_must_be_replaced(lab, query):
    lab.wait_for(lambda: len(query("gpuops_gpu_temperature_celsius")) == 4, "the GPUs' metrics", 120)
    lab.wait_for(lambda: len(query("up == 1")) == 4, "all hosts")
    assert {one["instance"] for one in query("up == 1")} == {"ctl", "ctl2", "gpu1", "gpu2"}
    assert query("node_textfile_scrape_error > 0") == [] == query('ALERTS{alertstate="firing"}')

    faults.apply(lab, "remap-failure")
    lab.sh("gpu2", "gpuops-health; systemctl start gpuops-metrics")
    wanted = 'ALERTS{node="gpu2",alertname=~"NodeNeedsPerson|GpuNodeFaulty"}'
    lab.wait_for(lambda: len(query(wanted)) == 2, "the alerts", 120)
    assert [one["alertname"] for one in query('ALERTS{alertstate="firing"}')] == ["NodeNeedsPerson"]
    faults.remove(lab, "remap-failure")
    gpuops(lab, "gate", user="root")
    events(lab, "returned")
    all_idle(lab)
    lab.wait_for(lambda: not query("gpuops_cluster_node_needs_person"), "the alert to end")
    read = {name for rule in alert_cases.rules() for name in re.findall(r"gpuops_\w+", rule["expr"])}
    # This lab has no power saving, so that one metric is declared and has no series.
    assert {name for name in read if not query(f"last_over_time({name}[1h])")} == {"gpuops_cluster_node_stopped"}
    assert "# TYPE gpuops_cluster_node_stopped gauge" in lab.read("ctl", CONTROLLER_METRICS)
