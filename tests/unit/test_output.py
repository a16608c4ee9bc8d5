"""What a person sees while a playbook runs, through the real ansible-playbook."""

import re

import pytest

from tests.lab.playbooks import ROOT
from tests.unit.playing import play, run


@pytest.fixture(autouse=True)
def steps(monkeypatch):
    monkeypatch.setenv("ANSIBLE_STDOUT_CALLBACK", "gpuops.cluster.steps")


def lines(result):
    return result.output.partition("\nPLAY RECAP")[0].splitlines()


def test_a_task_is_one_line_and_a_long_one_says_whom_it_waits_for(tmp_path):
    tasks = [
        {"name": "Look", "ping": {}},
        {"name": "Steer", "set_fact": {"x": 1}},
        {"name": "Skipped", "ping": {}, "when": "false"},
        {"name": "Build", "command": "sleep 9", "when": "inventory_hostname == 'n2'"},
        {"debug": {"msg": ["first", "second"]}, "run_once": True},
    ]
    shown = [re.sub(r"\d+ s", "N s", line) for line in lines(play(tmp_path, tasks, hosts="n1,n2,n3"))]
    assert [line for line in dict.fromkeys(shown) if "Look" not in line] == [
        "running Build (on n2, N s)",
        "changed Build (n2, N s)",
        "first",
        "second",
    ]
    assert sum(line.startswith("ok      Look") for line in shown) == 1


def test_one_error_is_printed_once_and_a_large_recap_is_short(tmp_path):
    message = "{{ inventory_hostname ~ ': a typo\n  fix: mend it' if inventory_hostname != 'n3' else 'another' }}"
    tasks = [{"name": "Try", "fail": {"msg": message}, "when": "inventory_hostname != 'n4'"}]
    result = play(tmp_path, tasks, hosts=",".join(f"n{number}" for number in range(1, 13)))
    assert (result.words.count("a typo"), result.words.count("another")) == (1, 1), result.output
    assert "fatal: [n[1-2,5-12]]: Try" in result.output and "\n    fix: mend it\n" in result.output
    assert {name: counts["failed"] for name, counts in result.recap.items()} == {"n[1-3,5-12]": 1, "n4": 0}


def test_each_host_of_a_loop_shows_its_diff_its_warning_and_its_failure(tmp_path, dead):
    (tmp_path / "library").mkdir()
    (tmp_path / "library/remark.py").write_text(
        "from ansible.module_utils.basic import AnsibleModule\nmodule = AnsibleModule({'n': {}})\nmodule.warn('mind')\n"
        "module.exit_json(changed=True, diff={'before': '', 'after': 'for ' + module.params['n'] + '\\n'})\n"
    )
    lost = f"lost ansible_connection=ssh ansible_host=127.0.0.1 ansible_port={dead.rpartition(':')[2]}"
    (tmp_path / "hosts").write_text(f"new\nn1\nn2\n{lost}\n")
    task = {"remark": {"n": "{{ item }}"}, "delegate_to": "{{ item }}", "ignore_unreachable": True}
    tasks = [{**task, "loop": ["n1", "n2"]}, {**task, "loop": ["lost"]}]
    result = play(tmp_path, tasks, "-i", "hosts", "--limit=new", "--diff", hosts=None)
    assert result.rc == 0 and re.findall(r"diff: .(\w+).*?\+for (\w+)", result.words) == [("n1", "n1"), ("n2", "n2")], (
        result.output
    )
    assert "n[1-2]: mind" in result.words and "ignored, UNREACHABLE: [lost]" in result.output, result.output


def test_an_error_that_the_run_goes_on_after_is_not_called_fatal(tmp_path):
    task = {"fail": {"msg": "no"}, "ignore_errors": True}
    result = play(tmp_path, [{**task, "name": "Once"}, {**task, "name": "Each", "loop": [1]}], hosts="n1,")
    assert result.rc == 0 and re.findall(r"(\w+): .n1.: (\w+)", result.output) == [
        ("ignored", "Once"),
        ("ignored", "Each"),
    ]


@pytest.mark.parametrize(
    "option",
    ["--start-at-task=Keep the clock in step", "--start-at-task=gpuops.cluster.enroot : Conf*", "--skip-tags=always"],
)
def test_an_option_that_would_skip_the_plan_is_refused_in_one_line(tmp_path, option):
    (tmp_path / "hosts").write_text("[slurm_controller]\na\n[slurm_compute]\na\n")
    result = run(tmp_path, ROOT / "playbooks/slurm-cluster.yml", "-i", "hosts", "--check", option)
    assert result.rc == 1 and len(result.output.splitlines()) == 1 and "would skip the planning" in result.output


def test_every_tag_of_the_manual_is_listed(tmp_path):
    (tmp_path / "hosts").write_text("[slurm_controller]\na\n[slurm_compute]\na\n")
    listed = run(tmp_path, ROOT / "playbooks/slurm-cluster.yml", "-i", "hosts", "--list-tags").output
    table = "".join(path.read_text() for path in ROOT.glob("docs/*/*.md")).partition("| Tag |")[2].partition("\n\n")[0]
    tags = {tag for row in table.splitlines()[2:] for tag in re.findall(r"`(\w+)`", row.split("|")[1])}
    assert {tag for line in re.findall(r"TASK TAGS: \[(.*)\]", listed) for tag in line.split(", ")} == {"always", *tags}
