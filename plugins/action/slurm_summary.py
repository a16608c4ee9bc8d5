"""Collects what the end of a deployment says, in one pass over the hosts."""

import json
import os
from typing import Any, Dict, List, Set

from ansible.utils.display import Display

from ..module_utils.base import hostlist, values
from ..module_utils.base.entries import listed
from ..module_utils.judge.slurmctl import unproven
from ..plugin_utils import journal, summary
from ..plugin_utils.action import Action

_RENEWING = ("reboot_done", "nvidia_driver_changed", "pyxis_changed", "slurm_install_changed")


def _name(user: Any) -> Any:
    return user.get("name") if isinstance(user, dict) else user


def _users(accounts: Any, groups: Any) -> Set[str]:
    entries = [one if isinstance(one, dict) else {"name": one} for one in listed(accounts)]
    present = [one for one in entries if values.text(one.get("state")).lower() != "absent"]
    lists = (listed(one.get("users")) for one in listed(groups) if isinstance(one, dict))
    members = (name for its in lists for one in its for name in values.words(_name(one)))
    return {*(values.text(one.get("name")) for one in present), *members} - {""}


class ActionModule(Action):
    _VALID_ARGS = frozenset(("verified", "held", "trays", "users", "accounts"))
    _requires_connection = False

    def work(self, task_vars: Dict[str, Any]) -> Dict[str, Any]:
        args, plan, changes = self._task.args, task_vars["slurm_plan"], journal.take()
        nodes: Dict[str, summary.Outcome] = {}
        findings: List[str] = []
        for host in (host for host in task_vars["ansible_play_hosts_all"] if host in plan["hosts"]):
            variables, member = task_vars["hostvars"].raw_get(host), plan["hosts"][host]
            findings += variables.get("node_health_result", {}).get("summary", [])
            changes += [journal.Change("reboot", host, "rebooted")] if variables.get("reboot_done") is True else []
            new = not variables.get("gpuops_node", {}).get("joined", True)
            renewed = new or any(variables.get(name) is True for name in _RENEWING)
            gated = variables.get("validation_result", {}).get("verdict") == "pass"  # In its batch of an upgrade.
            nodes[member["name"]] = summary.Outcome(
                variables.get("__slurm_daemons", {}).get("versions", {}),
                "compute" in member["roles"] and renewed and not gated,
            )
        paths = [
            os.path.relpath(path) if path.startswith(os.getcwd() + "/") else path
            for path in task_vars["ansible_inventory_sources"]
        ]
        installed = not os.path.isfile("playbooks/slurm-validation.yml")
        commands = {name: summary.command(name, paths, installed) for name in ("slurm-validation", "status")}
        notes = [*args["verified"].get("summary", ()), *findings]
        if args.get("held") and "changed" not in args["verified"]:  # The closing check has not run.
            notes.append(f"{hostlist.compress(args['held'])}: it is new or re-imaged, so {unproven.ADVICE}")
        untold = {one["item"] for one in args.get("trays", ()) if one.get("failed") or one.get("unreachable")}
        if untold:
            notes.append(
                f"{hostlist.compress(untold)}: IMEX there has not taken the changes in its rack, so a job that spans "
                "it and a new tray will fail. Correct the error above, and run again with it in --limit."
            )
        failed = set(task_vars["ansible_play_hosts_all"]) - set(task_vars["ansible_play_hosts"])
        if failed:
            which = f" on {hostlist.compress(failed)}" if task_vars["ansible_play_hosts"] else ""
            notes.append(f"The run failed{which}. Correct the error above, and run again: finished steps are kept.")
        lines = summary.lines(
            plan,
            dict(args["verified"], summary=notes),
            nodes,
            changes,
            len(_users(*(json.loads(args.get(key, "[]")) for key in ("users", "accounts")))),
            commands,
            task_vars.get("slurm_install_cluster", {}).get("support", ""),
            self._task.check_mode,
            Display().verbosity > 0,
        )
        Display().display("\n".join(["", *lines]))
        return {}
