"""Containers as researchers use them. enroot, pyxis and the registry are stand-ins."""

import json
import secrets

import pytest

from tests.lab.mirror import REGISTRY

from .conftest import GROUPS

COMPUTE = GROUPS["slurm_compute"]
# A shell would leave a file behind for this one.
PASSWORD = f"$(touch${{IFS}}/var/tmp/evaluated)'{secrets.token_hex(8)}"
SECRET = PASSWORD[-16:]
LOGIN = {"registry": f"https://{REGISTRY.upper()}/", "username": "$oauthtoken", "password": PASSWORD}
OWN_LINE = "machine registry.example login ines password hers\n"
CREDENTIALS = "/home/ines/.config/enroot/.credentials"
TORCH = "/var/lib/enroot-images/pytorch.sqsh"
PLAIN = "/var/lib/enroot-images/nccl-tests+latest.sqsh"
FOLDERS = {"/lab data": "data", "/opt/nccl-tests": "hiding", "/opt/site": "site", "/closed/inner": "inner"}
SITE = {
    "storage_mounts": [
        {"fs_type": "bind", "remote_mount": f"/srv/volumes/{name}", "local_mount": path}
        for path, name in FOLDERS.items()
    ],
    "enroot_registry_logins": [dict(LOGIN, users=["ines"])],
    "enroot_images": [
        {"image": f"{REGISTRY}/private/pytorch:25.12", "name": "pytorch"},
        f"{REGISTRY}#nccl-tests:latest",
    ],
}


def deploy(lab, *args, check=True, **variables):
    inventory = lab.write_inventory("containers.yml", GROUPS, {**SITE, **variables})
    return lab.deploy(*args, inventory=inventory, check=check)


def job(lab, script, *options, image=PLAIN, user="ines", env=(), check=True):
    argv = ["env", *env, "srun", "--chdir=/", "--mpi=none", "-t2", f"--container-image={image}", *options]
    return lab.exec("login", [*argv, "sh", "-c", script], user=user, check=check)


def exists(lab, node, path):
    return lab.exec(node, ["test", "-e", path], check=False).returncode == 0


@pytest.fixture(scope="module")
def first_run(lab):
    lab.mirror.derive_image("private/pytorch", ["PYTORCH_VERSION=2.10.0"], "25.12")
    lab.mirror.accept_logins(f"$oauthtoken:{PASSWORD}")
    for node in lab.nodes():
        lab.sh(node, "id ines || useradd -m -u 4201 ines; id omar || useradd -m -u 4202 omar")
        lab.sh(node, "chmod 755 /home/ines; rm -rf /var/lib/enroot-images; install -d -g gpuops -m 750 /closed")
        for name in FOLDERS.values():
            lab.sh(node, f"install -d -m 1777 /srv/volumes/{name}; echo {name} >/srv/volumes/{name}/mark")
        lab.sh(
            node, f"mkdir -p ~/.config/enroot; cat >{CREDENTIALS}; chmod 644 {CREDENTIALS}", user="ines", stdin=OWN_LINE
        )
    yield deploy(lab, "-vvv", "--diff")
    deploy(lab, "--tags=site,enroot,slurm", storage_mounts=[], enroot_registry_logins=[], enroot_images=[])


pytestmark = pytest.mark.usefixtures("first_run")


def test_the_password_is_in_no_output_log_or_file_that_others_can_read(lab, first_run):
    assert "imported registry.lab.test#private/pytorch:25.12" in first_run.output
    assert SECRET not in first_run.output
    for node in ("gpu1", "login"):
        assert SECRET not in lab.exec(node, ["journalctl", "--no-pager"]).stdout
        search = ["grep", "-rlsF", "-D", "skip", "-f", "-", "/etc", "/home", "/root", "/run", "/tmp", "/var/tmp"]
        search += ["/var/lib/gpuops", "/var/lib/gpuops-gate", "/var/log"]
        holders = lab.exec(node, search, stdin=SECRET, check=False).stdout.split()
        assert holders == [CREDENTIALS, "/var/lib/gpuops-gate/.config/enroot/.credentials"]
        assert lab.exec(node, ["stat", "-c", "%U %a", *holders]).stdout.splitlines() == ["ines 600", "gpuops 600"]
        assert lab.exec(node, search, stdin=SECRET, user="omar", check=False).stdout == ""
        assert not exists(lab, node, "/var/tmp/evaluated")


def test_a_second_run_changes_nothing_and_asks_no_registry(lab):
    before = lab.mirror.pulls("private/pytorch")
    assert sum(row["changed"] for row in deploy(lab, "--tags=enroot").recap.values()) == 0
    assert lab.mirror.pulls("private/pytorch") == before
    for node in COMPUTE:
        assert lab.exec(node, ["stat", "-c", "%U %a", TORCH, PLAIN]).stdout.splitlines() == ["root 644"] * 2
    assert not exists(lab, "login", TORCH)


def test_check_mode_names_a_new_image_and_does_not_import_it(lab):
    run = deploy(lab, "--tags=enroot", "--check", "-v", enroot_images=[{"image": lab.job_image, "name": "new"}])
    assert "enroot-images/new.sqsh" in run.output and not exists(lab, "gpu1", "/var/lib/enroot-images/new.sqsh")


def test_every_task_on_two_nodes_has_pytorchs_variables(lab):
    script = 'echo $RANK $LOCAL_RANK $WORLD_SIZE $MASTER_ADDR $MASTER_PORT $(grep -w "^[^#]* $MASTER_ADDR" /etc/hosts)'
    output = job(lab, script, "-N2", "--ntasks-per-node=2", "--overcommit", image=TORCH, user="omar").stdout
    rows = sorted(line.split() for line in output.splitlines())
    assert [row[:4] for row in rows] == [[str(rank), str(rank % 2), "4", "gpu1"] for rank in range(4)]
    assert len({row[4] for row in rows}) == 1 and int(rows[0][4]) > 1024
    assert {row[5] for row in rows} == {lab.address("gpu1")}


def test_another_image_gets_them_on_request(lab):
    script = "echo ${RANK-none} ${MASTER_ADDR-none}"
    assert job(lab, script, "-N2").stdout.splitlines() == ["none none"] * 2
    asked = job(lab, script, "-N2", "--container-env=PYTORCH_VERSION", env=["PYTORCH_VERSION=1"])
    assert sorted(asked.stdout.splitlines()) == ["0 gpu1", "1 gpu1"]


def test_storage_is_visible_and_hides_nothing_of_the_image(lab):
    script = 'cat "/lab data/mark" /opt/site/mark; ls /opt/nccl-tests; echo result >"/lab data/$SLURM_JOB_ID"'
    assert job(lab, f"{script}; cat '/lab data/'$SLURM_JOB_ID", "-wgpu1").stdout.split() == [
        "data",
        "site",
        "build",
        "entrypoint.sh",
        "result",
    ]
    assert "result" in lab.sh("gpu1", "cat /srv/volumes/data/[0-9]*").stdout


def test_a_folder_out_of_reach_stops_no_container_and_takes_no_results(lab):
    result = job(lab, "ls -A /closed/inner; touch /closed/inner/result; echo ran")
    assert result.stdout == "ran\n" and "Read-only file system" in result.stderr


def test_only_a_listed_user_pulls_with_the_login(lab):
    image = f"{REGISTRY}#private/pytorch:25.12"
    assert job(lab, "echo $PYTORCH_VERSION", "-wgpu2", image=image).stdout == "2.10.0\n"
    assert "401" in job(lab, "true", image=image, user="omar", check=False).stderr
    assert lab.read("gpu2", CREDENTIALS).startswith(OWN_LINE)
    assert not exists(lab, "gpu2", "/var/tmp/evaluated")


def test_the_gate_pulls_with_the_login_also_from_the_cluster_itself(lab):
    image = f"{REGISTRY}/private/pytorch:25.12"
    deploy(lab, "--tags=watch", nccl_tests_container=image)
    for node in COMPUTE:
        lab.sh(node, "rm -rf /var/lib/gpuops-gate/.cache")
    before = len(lab.mirror.pulls("private/pytorch"))
    result = lab.exec("ctl", ["gpuops", "gate", "--json", "--no-drain"], timeout=400)
    assert json.loads(result.stdout)["verdict"] == "pass"
    assert len(lab.mirror.pulls("private/pytorch")) == before + 1


def test_old_layers_go_at_the_daily_clean_up_but_not_during_an_import(lab):
    cache, named = "/var/lib/enroot-cache/user-4201", "/var/lib/enroot-data/user-4201/kept"
    old, new = "a" * 64, "b" * 64
    files = f"{cache}/{old} {cache}/notes {named}/{old}"
    lab.sh("gpu2", f"mkdir -p {cache} {named}; touch {cache}/{new}; touch -d '31 days ago' {files}", user="ines")
    assert lab.exec("gpu2", ["systemctl", "is-active", "systemd-tmpfiles-clean.timer"]).stdout == "active\n"
    # This import waits for as long as its cached layer, a pipe, is empty.
    layer = lab.sh("gpu2", f"ls -S {cache} | head -1").stdout.strip()
    lab.sh("gpu2", f"mv {cache}/{layer} /var/tmp/layer; mkfifo {cache}/{layer}", user="ines")
    start = f"timeout 90 enroot import -o /var/tmp/slow.sqsh 'docker://{lab.job_image}' >/dev/null 2>&1 &"
    lab.sh("gpu2", start, user="ines")
    lab.wait_for(lambda: lab.exec("gpu2", ["pgrep", "-u", "ines", "-x", "tar"], check=False).returncode == 0, "tar")
    lab.exec("gpu2", ["systemctl", "start", "systemd-tmpfiles-clean"])
    assert exists(lab, "gpu2", f"{cache}/{old}")
    lab.sh("gpu2", f"timeout 5 sh -c ': >{cache}/{layer}'", user="ines")
    lab.wait_for(lambda: lab.exec("gpu2", ["pgrep", "-f", "enroot import"], check=False).returncode, "its end")
    lab.sh("gpu2", f"mv /var/tmp/layer {cache}/{layer}; rm -f /var/tmp/slow.sqsh", user="ines")

    lab.exec("gpu2", ["systemctl", "start", "systemd-tmpfiles-clean"])
    assert [exists(lab, "gpu2", path) for path in (*files.split(), f"{cache}/{new}")] == [False, True, True, True]
    lab.sh("gpu2", f"rm -r {named}")


def test_a_wrong_login_is_tried_once_and_keeps_no_node_from_slurm(lab):
    before = len(lab.mirror.pulls("private/pytorch"))
    images = [{"image": f"{REGISTRY}/private/pytorch:25.12", "name": "again"}]
    logins = [dict(LOGIN, password="expired")]
    run = deploy(lab, "--tags=enroot,verify", check=False, enroot_images=images, enroot_registry_logins=logins)
    assert run.rc and [host for host, row in run.recap.items() if row["failed"]] == ["gpu1"]
    assert run.output.count(f"imported from {REGISTRY} (registry-auth)") == 1 and "enroot_registry_logins" in run.output
    assert "Fail if an image could not be imported" in run.output.partition("Check that every node responds")[2]
    assert len(lab.mirror.pulls("private/pytorch")) == before + 1
    assert "again" not in lab.sh("gpu1", "ls -A /var/lib/enroot-images").stdout
    assert "gpuops-import" not in lab.sh("gpu1", "ls -A /var/tmp").stdout


def test_turning_it_off_undoes_it(lab):
    off = {"enroot_registry_logins": [], "enroot_images": [], "enroot_cache_max_age": "Off"}
    deploy(lab, "--tags=enroot", enroot_shared_folders=False, **off)
    for node in ("gpu1", "login"):
        assert lab.read(node, CREDENTIALS) == OWN_LINE
        assert not exists(lab, node, "/var/lib/gpuops-gate/.config/enroot/.credentials")
        assert "gpuops" not in lab.exec(node, ["systemctl", "cat", "systemd-tmpfiles-clean"]).stdout
    assert job(lab, "test -e '/lab data' || echo absent").stdout == "absent\n"


def test_the_role_alone_imports_once_for_nodes_that_share_the_folder(lab):
    names = ["share1", "share2"]
    lab.remove_node(*names)
    lab.add_nodes(dict.fromkeys(names, 0), shared=True)
    try:
        for name in names:
            lab.sh(name, "useradd -u 4201 -d /shared/ines ines; install -d -o ines /shared/ines /shared/images")
        lab.sh(names[0], "rm -f /shared/images/*.sqsh")
        site = {"enroot_images_dir": "/shared/images", "enroot_images": SITE["enroot_images"][:1]}
        site.update(enroot_registry_logins=SITE["enroot_registry_logins"])
        roles = [{"import_role": {"name": "gpuops.cluster.enroot", "tasks_from": it}} for it in ("main", "registries")]
        playbook = lab.state / "enroot-alone.yml"
        playbook.write_text(json.dumps([{"hosts": "all", "become": True, "gather_facts": False, "tasks": roles}]))
        before = len(lab.mirror.pulls("private/pytorch"))
        run = lab.playbook(playbook, "-vvv", inventory=lab.write_inventory("shared.yml", {"nodes": names}, site))
        assert SECRET not in run.output
        assert lab.mirror.pulls("private/pytorch")[before:] == [lab.address(names[0])]
        assert lab.sh(names[1], "stat -c '%U %a' /shared/images/pytorch.sqsh").stdout == "ines 644\n"
        assert lab.read(names[1], "/shared/ines/.config/enroot/.credentials").count(SECRET) == 1
    finally:
        lab.remove_node(*names)
