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
  0.3.0:
    changes:
      breaking_changes:
        - 'Access - ``slurm_multi_user`` also hides users'' jobs and processes from
          each other. With accounting and no listed account, users are put in the
          account ``everyone``, and only root sees their earlier jobs in ``sacct``.
          ``slurm_private_jobs: false`` keeps the old behaviour.'
        - 'Access - ``slurm_multi_user`` is on where ``users_accounts`` or ``slurm_accounting_accounts``
          has an entry. SSH to a compute node then needs a job, logins have limits,
          and each new job has its own ``/tmp``. Administrators always get in. ``slurm_multi_user:
          false`` keeps the old behaviour.'
        - 'Access - users'' cron jobs, ``at`` jobs and lingering units no longer run
          on a host that is closed to them. ``slurm_allow_ssh_user: [NAME]`` lets
          a user keep them.'
        - 'Access - with ``slurm_multi_user``, ``ssh NODE`` makes the key ``~/.ssh/gpuops_nodes``,
          which compute nodes accept. ``users_ssh_to_nodes: false`` leaves ssh and
          sshd as they are.'
        - Accounting - a budget such as ``GrpTRESMins`` no longer kills running jobs,
          and a job starts only if the budget covers its time limit. For the old behaviour,
          set ``AccountingStorageEnforce`` to ``associations,limits,qos`` in ``slurm_config``.
        - Accounting - limits, accounts and QOS go when they leave ``slurm_accounting_accounts``
          or ``slurm_accounting_qos``, once no job needs them. Those that 0.2.0 made
          and that are no longer listed stay, and the first run names them.
        - 'Backup - the daily backup is on. ``backup_daily: false`` turns it off.'
        - 'Containers - ``/tmp`` is the job''s ``/tmp``, and no longer a tmpfs that
          counts as the job''s memory. To keep the tmpfs, set ``enroot_mount_config_files:
          [{filename: 30-gpuops-tmp.fstab, content: ""}]``.'
        - 'Containers - a node imports a registry''s image that needs no login once
          for all users, and keeps it in ``/var/lib/enroot-shared`` or on ``container_data_dir``.
          With ``enroot_share_images: false`` each step imports its own.'
        - 'Containers - they get the host''s ``/etc/nccl.conf``, its topology file
          and ``/var/run/nvidia-topologyd``, which GPUDirect needs in clouds. To leave
          them out, set ``enroot_hook_config_files: [{filename: 45-gpuops-nccl.sh,
          content: "#!/bin/sh"}]``.'
        - Driver - a host with no driver gets a release with NVIDIA's security fixes
          of September 2026. That is 580.178.04 on aarch64 and for AWS's GRID, and
          595.91.07 or 580.178.04 for Google's workstations. Before you add such a
          node, put the new file on your mirror, or set ``nvidia_driver_version``
          to the version of the other nodes.
        - Driver - where automatic updates are on, the driver's packages that the
          site installed are held. To leave them free, turn automatic updates off
          and release the hold.
        - Gate - a board that has an RDMA port for each GPU fails without GPUDirect,
          as ``no-gpudirect``. To keep testing such nodes, put ``NCCL_NET_GDR_LEVEL=LOC``
          in ``srun_exports``.
        - Gate - a burn-in includes the deep tests, for which it imports NVIDIA's
          PyTorch image. Without a route to ``nvcr.io``, set ``validation_deep_container``.
        - Gate - the floors are higher on EFA, on dual-port RoCE cards, on boards
          with few ports, on a part of a board, and on unknown boards with NVLinks.
          To keep a lower floor, set ``validation_min_busbw`` or ``validation_min_network_busbw``.
        - 'Health - a ``HealthCheckProgram`` in ``slurm_config`` runs beside our check.
          To run only yours, set ``slurm_health_check: false`` and give ``HealthCheckInterval``.'
        - Health - a deployment tries each new entry of ``node_health_scripts`` and
          ``node_health_idle_scripts``, and fails if the script does. Correct the
          script, or take it out.
        - 'Health - a user''s process that holds a GPU outside any job is killed when
          another user''s job gets that GPU. The largest temporary files of a user
          who has filled a node''s disk are removed once that user has no job there.
          Both used to drain the node. ``node_health_clear_leftovers: false`` only
          reports them.'
        - 'Health - compute nodes send samples to UDP port 6817 of the controllers,
          and each GPU job''s use is added to its ``AdminComment``. Open that port
          in a firewall that the collection does not manage, or set ``node_health_sample_seconds:
          0``.'
        - Inventory - a run asks for quotes where YAML has changed a value and its
          meaning is in doubt, such as a name ``no``, a password ``0123``, a time
          ``30:00``, or a number or boolean in a command's list, ``environment`` or
          ``srun_exports``. Run ``check-inventory.yml``, and quote what it names.
        - Inventory - a shell's syntax is refused in the health scripts, ``node_health_notify_command``,
          ``allreduce_command`` and the commands of ``slurm_power``, because it reached
          the program as plain words. Write ``sh -c 'COMMAND'``, or put the word in
          single quotes.
        - 'Jobs - a batch job that fails after a fault of its GPUs or ports is requeued.
          Give ``--no-requeue`` to a job that must never run twice. ``slurm_health_epilog:
          false`` keeps all failed jobs failed.'
        - Jobs - a job that reuses the name of an output file adds to it, unless it
          has ``--open-mode=truncate``. For the old behaviour, set ``JobFileAppend``
          to 0 in ``slurm_config``.
        - Jobs - a step ends when one of its tasks fails, so steps of independent
          tasks need ``srun --kill-on-bad-exit=0``. For the old behaviour, set ``KillOnBadExit``
          to 0 in ``slurm_config``.
        - 'Munge - a key that was made from a password, as DeepOps makes it, is replaced
          by the first run that reaches every host. Copy the new key to any machine
          outside the inventory that needs it, or set ``slurm_rotate_munge_key: false``.'
        - 'Network - where plain iptables rules would keep the cluster''s hosts out,
          a run adds the chain ``gpuops-input``. ``network_manage_firewall: false``
          prevents that.'
        - 'Nodes - a new or re-imaged node takes no job until a run has inspected
          it and run a container job there, so a run that skips the tag ``verify``
          leaves it reserved. ``slurm_hold_until_proven: false`` keeps the old behaviour.'
        - 'Power saving - where it uses the controller''s cloud identity, the controller''s
          users can no longer reach the metadata service. ``slurm_power_guard_identity:
          false`` lets them.'
        - Racks - GB200 and GB300 nodes get IMEX, unless you have set it up, and from
          their next boot ``NVreg_CoherentGPUMemoryMode=driver``. Put NVIDIA's IMEX
          archive on your mirror. To keep things as they are, set ``nvidia_driver_fabric_manager``
          and ``slurm_imex`` to false.
        - Slurm - a first deployment builds it beside the driver, before the start-up
          scripts run. If a script installs a library that the build is to find, run
          with ``--skip-tags early_build``.
        - 'Slurm - a new cluster on Ubuntu 24.04, EL 8 or EL 9 builds Slurm 26.05.5,
          because nobody fixes the packages of Ubuntu and EPEL. A cluster that exists
          keeps its packages. Make an offline folder again before you deploy a new
          cluster from it. ``slurm_install_method: distribution`` keeps the old behaviour;
          set it too if you add a host to an older cluster with the ``slurm_install``
          role alone.'
        - 'Storage - the cluster''s own NFS exports squash root, except where runs
          have to write as root. If a start-up script or a prolog writes there as
          root, set ``storage_exports: [{path: /data, options: "rw,sync,no_root_squash"}]``.'
        - Topology - a new cluster gets the topology that its nodes tell, unless ``slurm_topology``
          is false. With ``block``, a few nodes outside all blocks no longer lower
          ``BlockSizes``; before Slurm 25.05, give them a partition of their own.
        - Users - accounts, groups and passwords are written without ``useradd``,
          so auditd no longer gets that tool's records. Read them with ``journalctl
          -t gpuops``, or have auditd watch ``/etc/passwd``, ``/etc/shadow`` and ``/etc/group``.
        - Users - groups, keys and passwords go when they leave ``users_accounts``.
          Before you upgrade, list every user who should keep the keys that a run
          gave, and give the ``users`` role one whole list for each host. Groups and
          passwords that 0.2.0 gave and that are no longer listed stay, and the first
          run names them.
      bugfixes:
        - A GPU reset no longer leaves its node down when a controller takes over
          during it.
        - A directory that does not answer stops the run. Its uids used to count as
          free.
        - A file that could not be read is no longer rewritten as if it were empty.
        - After a restore no job runs twice. Jobs that may have ended come back held,
          later drains are kept, and each node has its health check first. A state
          folder on a server that squashes root can be backed up and restored.
        - Power saving no longer holds up a restart of slurmctld, repeats a stop that
          was cut short, keeps a stopped node's drain, and deploys a stopped node
          that got a new image.
        - The gate returns no node while its health check fails, or during another
          run's deployment or upgrade.
        - The gate's floors fit nodes with 16 A100, shared PCIe slots and virtual
          machines, and Slurm grants its job across blocks.
        - The inspection no longer drains a healthy node for one slow answer of ``nvidia-smi``
          or a mount, Xid 109, an old or quoted Xid, a corrupt infoROM, an uneven
          NVLink mesh, or an idle fabric manager. It drains one without ``libcuda.so.1``.
        - What was set with scontrol outlasts a crash or a restart of slurmctld, and
          an administrator's drain is never undone.
        - '``--skip-tags enroot`` no longer drops the driver''s reboot, and tags that
          leave out enroot or pyxis break no new cluster.'
        - '``gpuops why`` blames a node only by the records of Slurm and of that node,
          and shows every attempt.'
        - '``upgrade.yml`` takes a later revision of the installed Slurm, and keeps
          the mounts in the health check.'
        - enroot's paths may use ``$USER`` and ``$HOME``, ``--container-save`` works
          on Debian 13, a rerun mends enroot's files, and libnvidia-container 1.17.7,
          which starts no GPU container under pyxis, is replaced.
      major_changes:
        - Containers - the gate runs with the real enroot, where it failed on every
          ordinary image with "This account is currently not available."
        - Deep gate - ``validation_deep`` and ``gpuops gate --deep`` test each GPU's
          arithmetic, memory and copies, each RDMA rail, and all-to-all.
        - Existing clusters - ``health.yml`` installs only the checks, repair and
          usage, on a Slurm that something else manages.
        - Jobs - a fatal line of the kernel log drains its node within seconds, and
          a batch job that the fault has hit is requeued, at most three times. ``gpuops
          drill`` shows the drain and the return, and harms no job.
        - Patching - ``patch.yml`` installs the updates of the system, the kernel
          and Slurm in gated batches. ``remove.yml`` takes idle hosts out of the cluster.
        - People - an account's ``groups`` follow Unix or directory groups. ``users_sssd_conf``
          joins the hosts to a directory.
        - Racks - GB200 and GB300 nodes get IMEX, a channel for each job, and blocks
          in Slurm's topology.
        - Speed - ``pyxis_mount_images`` starts a container without unpacking its
          image. A first deployment overlaps its downloads and builds. Thousands of
          users take seconds on each host, and the watch service keeps up with 2,000
          nodes.
        - Usage - stuck and idle jobs are reported, and ended only on request. ``gpuops
          jobs`` and ``gpuops usage`` show where the GPUs go, and ``node_health_exporter``
          adds a Grafana dashboard.
      minor_changes:
        - A node whose fault passes returns by itself, with repair on or off. A fault
          that most nodes share gives one event, and no reboot.
        - The callback ``gpuops.cluster.steps`` prints one line for each task. A clone
          uses it, and ``-v`` gives Ansible's usual output.
        - The gate honours each node's ``/etc/nccl.conf``, and leaves out front-end
          and storage ports.
        - The manual is in folders under ``docs/`` of the clone, and no longer in
          the installed collection.
        - The scheduled gate takes each busy node when it falls idle, and all gates
          share one history on the controller.
        - The summary names drivers that lack NVIDIA's security fixes.
        - Ubuntu 26.04 and Oracle Linux 8 to 10 are supported.
        - '``container_data_dir`` puts the data of enroot, pyxis and the gate on a
          large local disk.'
        - '``diagnose`` knows the refusals of srun, sbatch, salloc and torchrun, and
          passes over errors that a program survived.'
        - '``gpuops gate --nodes NAMES --return`` tests nodes that an administrator
          drained, and returns those that pass.'
        - '``users_packages`` and ``users_folders`` give users their tools, and groups
          their folders. One user can have limits.'
      release_summary: Jobs survive a dead GPU, the gate tests each GPU and rail,
        nodes can be patched, and the protections are on with no variable. To take
        over a cluster of 0.2.0, run the deployment; running jobs go on. Read the
        breaking changes first, which give the step for each default that differs,
        and try the run with ``--check --diff``.
      security_fixes:
        - A removed user's uid and gid are no longer given to a new user, who could
          then read the former user's files.
        - The name of a system account or group, such as ``lp`` or ``adm``, is refused
          in ``users_accounts``.
        - The summary names a host that has left the inventory with the munge key,
          and a backup names a scratch folder that it could not remove.
        - The values of ``srun_exports`` stay out of the journal, and those of ``environment``
          in ``slurm_power`` out of logs and reasons.
    fragments:
      - 0.3.0.yml
    release_date: '2027-01-04'
