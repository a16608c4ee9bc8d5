---
- name: Show what was built, what changed, and what to do next
  gpuops.cluster.slurm_summary:
    verified: "{{ __slurm_verified | default({}) }}"
    held: "{{ __slurm_held.nodes | default([]) }}"
    trays: "{{ __slurm_trays.results | default([]) + __slurm_trays_told.results | default([]) }}"
    users: "{{ lookup('gpuops.cluster.role_settings', 'users', only='accounts') | to_json }}"
    accounts: "{{ slurm_accounting_accounts | to_json }}"
  run_once: true # noqa: run-once[task]
