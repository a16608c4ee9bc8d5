---
ancestor: null
releases:
  0.1.0:
    changes:
      release_summary: The first version.
  0.2.0:
    changes:
      breaking_changes:
        - A GPU whose MIG mode was turned on by hand is offered as its instances,
          not as a whole GPU. A run refuses that change while jobs run on the node.
        - A big file, such as the driver, is sent to one node, and the nodes pass
          it on. ``artifact_spread`` turns that off.
        - A host with an RDMA adapter gets the RDMA stack. ``rdma_install`` turns
          that off.
        - A job that asks only for GPUs gets its share of the node's CPUs and memory.
          Set ``DefCpuPerGPU`` in ``slurm_config`` to keep another value.
        - A job that no partition or QOS could run is refused at submission (``EnforcePartLimits``,
          ``DenyOnLimit``).
        - A job's GPUs are checked before it starts, and it is requeued if the node
          is sick. ``slurm_health_prolog`` turns that off.
        - A run refuses a change that would lose jobs, drains or reservations, unless
          ``slurm_accept_loss`` is set. A bare controller takes over running nodes
          only if ``slurm_take_over`` names them.
        - A user who is taken off an account's list leaves that account. The history
          stays.
        - Containers see the folders of ``storage_mounts``. ``enroot_shared_folders``
          adds others, or turns this off.
        - DeepOps' ``slurm_restrict_node_access`` and ``slurm_allow_ssh_user`` take
          effect. Remove the first to keep compute nodes open.
        - Each controller runs ``gpuops-watch.service``. It repairs nothing unless
          ``node_health_repair`` is set.
        - Jobs cannot swap past their memory, and get slurmd's limit on open files.
          ``salloc`` opens its shell on the node. ``UnkillableStepTimeout`` is 300
          s, ``ResumeTimeout`` is 1800 s, and ``scontrol reboot`` reboots. ``slurm_config``
          and ``slurm_cgroup_config`` undo each.
        - Layers in enroot's caches are removed after 30 days without use. ``enroot_cache_max_age``
          sets the time.
        - Tasks in a PyTorch image get ``MASTER_ADDR``, ``MASTER_PORT`` and ``WORLD_SIZE``,
          and with several on a node ``OMP_NUM_THREADS=1``. A job keeps its own value
          with ``--container-env``.
        - The ``pyxis`` role, used alone, edits plugstack.conf and restarts slurmd.
          Set ``pyxis_enable`` to false to only place the plugin.
        - The gate tests the GPU nodes of every partition unless ``partition`` is
          set, and its account is added to ``AllowAccounts`` and ``AllowGroups``.
          One named node that fails by itself is drained.
        - Where ``MaxTime`` is finite and over a day, a job without ``--time`` gets
          one day. To keep the longest time, set ``slurm_default_job_timelimit`` to
          it.
        - With accounting, GPUs and memory count in a job's billing, which changes
          what a limit on billing allows. Once accounts or QOS are listed, fair-share,
          QOS, partition and age order the queue.
        - '``validation_tolerance`` also applies to the hardware''s floors, so an
          H100 board fails under 414 GB/s, not 460.'
        - gres.conf has each GPU's cores, and Slurm uses NVML where it has the plugin.
          ``slurm_autodetect_nvml`` turns NVML off.
      bugfixes:
        - A bandwidth in Gb/s is read as gigabits, and quotes around a value in ``srun_exports``
          are removed.
        - A cluster whose InfiniBand, RoCE or EFA is down no longer passes the gate
          over TCP.
        - A controller whose slurmctld still runs cannot be dropped from the inventory,
          because two would write one state.
        - A full disk, and a file that a lookup cannot read, are named in the error.
        - A gate on some nodes keeps the other nodes' metrics, and a retest keeps
          a drain that an administrator makes meanwhile.
        - A link to enroot's PMI hook in /etc/enroot/hooks.d no longer makes each
          run change the package's own file.
        - A node that fails before the gate's job begins is named, with Slurm's reason,
          and the others are tested. The gate blamed a prolog.
        - A partition with an empty list of hosts or groups has no nodes. It had all
          of them.
        - A run after a killed dpkg reinstalls the package that dpkg had just unpacked.
          It failed until someone did that by hand.
        - A run keeps the partitions, features and weights that were set with scontrol.
        - A single line in ``slurm_plugstack`` need not be in a list, and a variable
          that another one refers to is no longer taken for a misspelling.
        - A time-out of PyTorch's watchdog no longer blames the node that reported
          it. An expired job credential is no longer taken for a wrong clock, nor
          a full cgroup for a full disk. Notices of a healthy cluster give no finding.
        - A user who has jobs is no longer removed from only some hosts.
        - An upgrade no longer fails on a node that its gate has returned a moment
          before.
        - Check mode refuses a configuration that Slurm would reject.
        - Hosts in the groups ``slurm-compute`` and ``slurm-controller`` get their
          roles.
        - Jobs keep their shared memory when their user logs out of a node.
        - MariaDB's ``innodb_snapshot_isolation`` is turned off, because it ends slurmdbd
          when two writes conflict. The first run restarts MariaDB.
        - On RHEL 9 and its kin, installing DKMS no longer makes a kernel without
          modules the boot default.
        - The ``slurm`` role, used alone, no longer removes pyxis from plugstack.conf.
        - The gate has a QOS of its own, so a limit on the QOS normal no longer keeps
          it from testing all nodes.
        - The health check sees a corrupt infoROM, and takes an nvidia-smi that hangs
          for a GPU that needs a reset.
        - '``slurm-validation.yml`` with ``--tags`` runs the gate. It ended with status
          0 and no test.'
        - '``slurm_install_enroot`` and ``slurm_install_pyxis`` also hold after a
          reboot, in upgrades and in offline bundles.'
      major_changes:
        - Backup - ``backup.yml`` and ``restore.yml`` bring back a lost controller.
          ``backup_daily`` takes a backup each day.
        - Health - the health check, a check before each job and the gate judge a
          node by one table of rules. It covers Xids, ECC, row remapping, slowdowns,
          PCIe, NVLink and RDMA ports.
        - MIG - ``nvidia_driver_mig_layout`` splits GPUs into instances, which Slurm
          offers as typed GPUs.
        - Monitoring - every host has the ``gpuops`` command, with ``status``, ``check``,
          ``gate``, ``mig`` and ``why JOBID``. Events go to a URL or a command, and
          ``node_health_exporter`` gives Prometheus metrics, targets and alert rules.
        - Power saving - nodes with ``slurm_power`` are stopped when idle and started
          for a job, on AWS, Azure, Google Cloud, over IPMI or with the site's own
          commands. A failed start gets a cause, and the job moves to another node.
        - RDMA - the new ``rdma`` role installs the stack for InfiniBand, RoCE and
          EFA, and can turn PCIe ACS off.
        - Repair - with ``node_health_repair``, the cluster resets the GPUs of a drained
          node or reboots it, retests it and returns it. With ``validation_schedule``,
          it gates its idle nodes.
        - Sharing - ``slurm_multi_user`` admits a user to a compute node only with
          a job there, limits each user on a login host, and gives each job its own
          /tmp and /dev/shm. A change to SSH access is kept only after a fresh login.
        - The gate - it judges bandwidth against the hardware, earlier runs and peers,
          and says what it could not judge. It knows switches and NVLink domains,
          and names the switches when a link is at fault.
      minor_changes:
        - A deployment ends with the versions, the partitions, where to log in, what
          changed, and the next command. ``status.yml`` shows the cluster's status
          from outside.
        - Every variable for a URL takes an absolute path, and every variable for
          a checksum takes a line of sha256sum. ``gpu_model`` takes a line of lspci,
          and ``instance_type`` takes a family.
        - Host lists and the gate's options have limits on their size.
        - The ``diagnose`` filter knows a job's own failures, the output of ``nvidia-smi
          -q -x``, and more messages of NCCL, PyTorch, CUDA, MPI, UCX, pyxis, enroot
          and Slurm.
        - The gate chooses its image, network and floors from each node's GPUs, driver
          and RDMA ports. A drained or new node that is named in ``validation_nodes``
          borrows idle partners. ``validation_burn_in`` repeats the test for a time.
        - The gate's report has versions, GPU serials, switches, trends, and each
          limit with its origin. Its folder has history.json. A finding about hardware
          has an action, and a gate that passes may have findings to watch.
        - The images in ``enroot_images`` are imported once, for all users. ``enroot_registry_logins``
          gives logins to those imports, to the gate and to listed users.
        - The playbooks find or install Python 3, and warn of a Slurm that is out
          of upstream support.
        - The roles ``nvidia_driver``, ``enroot``, ``pyxis`` and ``slurm`` deploy
          a bare machine from a play of your own.
        - Two runs that change one cluster no longer overlap.
        - With ``--limit``, the other hosts are told of a new node at the same time.
        - '``check-inventory.yml`` checks the values of every role. It warns of an
          unquoted time, of DeepOps'' placeholder passwords, and of a host''s own
          value for a variable of the whole cluster.'
        - '``node_health_scripts`` adds the site''s own checks.'
        - '``slurm_node_config``, ``slurm_gres_lines``, ``slurm_files``, ``slurm_prologs``
          and ``slurm_epilogs`` add to Slurm''s configuration. A scratch slurmd tries
          them on each node first.'
        - '``slurm_topology`` writes Slurm''s tree or blocks from the nodes'' InfiniBand
          switches and NVLink domains.'
      release_summary: A cluster that many people can share, that checks and mends
        its own nodes, and that stops idle machines. To take over a cluster of 0.1.0,
        run the deployment; running jobs go on. Read the breaking changes first, which
        list the defaults that differ, and try the run with ``--check --diff``.
      security_fixes:
        - A password in ``proxy_env`` no longer shows in ps, the journal or the output
          of ``-vvv``. Change one that was used with 0.1.0.
        - An empty ``AllowGroups``, ``AllowAccounts``, ``AllowQos`` or ``AllocNodes``
          is refused. It opened the partition to everyone.
        - The gate's report and logs no longer hold tokens from ``srun_exports``.
    fragments:
      - 0.2.0.yml
    release_date: '2026-12-29'
