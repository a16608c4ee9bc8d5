---
- name: Run IMEX on each tray, with the other trays of its rack
  gpuops.cluster.slurm_imex:
    address: "{{ slurm_plan.record[__slurm_host.name].address }}"
    slots: "{{ slurm_plan.racks.slots[slurm_plan.racks.hosts[inventory_hostname]] | default([]) }}"
  when: inventory_hostname in slurm_plan.racks.hosts

- name: Tell the trays outside --limit of the changes in their racks
  when: slurm_plan.racks.outside != []
  run_once: true # noqa: run-once[task]
  ignore_unreachable: true
  block:
    - name: Find Python 3 on the trays outside --limit
      gpuops.cluster.find_python:
      delegate_to: "{{ item }}"
      delegate_facts: true
      loop: "{{ slurm_plan.racks.outside }}"
      register: __slurm_trays

    - name: Tell IMEX on the trays outside --limit
      gpuops.cluster.slurm_imex:
        address: "{{ slurm_plan.record[slurm_plan.hosts[item].name].address }}"
        slots: "{{ slurm_plan.racks.slots[slurm_plan.racks.hosts[item]] }}"
      delegate_to: "{{ item }}"
      loop: "{{ __slurm_trays.results | default([]) | selectattr('python', 'defined') | map(attribute='item') }}"
      register: __slurm_trays_told
      ignore_errors: true # One sick tray must not stop the others. The summary names it.
