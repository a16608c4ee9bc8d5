#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: slurm_summary
short_description: Role step - show what a deployment built and changed, and the next command
description: Runs on the Ansible host, with C(run_once).
extends_documentation_fragment: [gpuops.cluster.step, gpuops.cluster.step.reads]
options:
  verified: {description: The result of M(gpuops.cluster.slurm_verify)., type: dict, required: true}
  held: {description: The nodes that take no job until a run has proven them., type: list, elements: str}
  trays: {description: The results of the tasks on trays outside C(--limit)., type: list, elements: dict}
  users: {description: The entries of C(users_accounts) as JSON., type: str}
  accounts: {description: The entries of C(slurm_accounting_accounts) as JSON., type: str}
"""

EXAMPLES = "\n# See the slurm role.\n"
