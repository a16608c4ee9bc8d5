---
# Written by tools/defaults.py from meta/argument_specs.yml.
nvidia_driver_install: "{{ slurm_cluster_install_nvidia_driver | default(true) }}"
nvidia_driver_branch: ""
nvidia_driver_version: ""
nvidia_driver_url: []
nvidia_driver_checksum: ""
nvidia_driver_kind: ""
nvidia_driver_kernel_modules: ""
nvidia_driver_force: false
nvidia_driver_catalog: {}
nvidia_driver_accept_grid_license: false
nvidia_driver_pci_ids: []
nvidia_driver_gpu_model: ""
nvidia_driver_instance_type: ""
nvidia_driver_cloud: ""
nvidia_driver_force_install: false
nvidia_driver_install_method: ""
nvidia_driver_replace_other_method: false
nvidia_driver_runfile_options: []
nvidia_driver_repository: ""
nvidia_driver_repository_url: ""
nvidia_driver_kernel_vault_url: ""
nvidia_driver_add_repos: true
nvidia_driver_epel_package: "{{ epel_package | default('') }}"
nvidia_driver_signing_key: ""
nvidia_driver_signing_certificate: ""
nvidia_driver_persistence_mode_on: true
nvidia_driver_fabric_manager: true
nvidia_driver_module_params: ""
nvidia_driver_mig_layout: ""
nvidia_driver_mig_drain_timeout: 600
nvidia_driver_package_version: ""
nvidia_driver_ubuntu_use_open_kernel_modules: false
nvidia_driver_ubuntu_install_from_cuda_repo: false
nvidia_driver_debian_install_from_cuda_repo: false
# Defaults that depend on other variables are written by hand.
nvidia_driver_spare_cpu_nodes: "{{ gpuops_roles is defined }}"
nvidia_driver_node_name: "{{ gpuops_name | default(inventory_hostname.partition('.')[0]) }}"
nvidia_driver_controller: "{{ gpuops_controller | default(inventory_hostname) }}"
