"""What `cmake --install`, the Debian package and FetchContent give. Nothing is installed outside a scratch folder."""

import json
import os
import pwd
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness.client import Client
from harness.domain import BUILD, REEVE, ROOT, SAMPLES, write
from harness.manual import examples, needs_plain_build

pytestmark = needs_plain_build

UNIT = "lib/systemd/system/reeve.service"
COMPLETION = "share/bash-completion/completions/reeve"


def run(*command, **keywords):
    done = subprocess.run(list(map(str, command)), text=True, capture_output=True, timeout=300, **keywords)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class User:
    """Someone without privileges, with a home, a fresh prefix, and none of the build's environment."""

    def __init__(self, folder):
        self.home, self.prefix = folder / "home", folder / "prefix"
        self.home.mkdir()
        self.identity = {}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self.identity = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(self.home, nobody.pw_uid, nobody.pw_gid)
        self.environment = {
            "HOME": str(self.home),
            "PATH": f"{self.prefix}/bin:/usr/bin:/bin",
            "REEVE_DOMAIN": str(self.home / "domain"),
        }
        self.server = None

    def run(self, *command, cwd=None, **variables):
        return run(*command, cwd=cwd or self.home, env={**self.environment, **variables}, **self.identity)

    def serve(self):
        self.server = json.loads(self.run("reeve", "serve", "--detach", "--port", "0", "--json"))

    def get(self, path):
        return Client(self.server["port"]).send(path).reply().text

    def close(self):
        if self.server:
            try:
                self.run("reeve", "shutdown")
            except AssertionError:
                os.kill(self.server["pid"], signal.SIGKILL)
                raise


@pytest.fixture
def user():
    with tempfile.TemporaryDirectory(prefix="reeve-package-") as folder:
        Path(folder).chmod(0o755)
        made = User(Path(folder))
        yield made
        made.close()


@pytest.fixture
def installed(user):
    run("cmake", "--install", BUILD, "--prefix", user.prefix, umask=0o022)
    return user


def setting(unit, name):
    return shlex.split(re.search(rf"^{name}=(.*)$", unit.read_text(), re.MULTILINE)[1])


def verbs():
    return re.findall(r"^  ([a-z][a-z-]*(?: [a-z][a-z-]*)*)", run(REEVE, "--help"), re.MULTILINE)


@pytest.mark.parametrize("compiler", ["g++", "clang++-19"])
def test_a_new_project_builds_deploys_and_answers(installed, compiler):
    installed.run("reeve", "init", "domain")
    installed.serve()
    assert Path(f"/proc/{installed.server['pid']}").stat().st_uid != 0
    installed.run("reeve", "new", "shop")
    installed.run("cmake", "-S", "shop", "-B", "shop/build", CXX=compiler)
    commands = installed.run("cmake", "--build", "shop/build", "--verbose")
    assert compiler in commands and f"{installed.prefix}/include" in commands and f"{ROOT}/" not in commands
    installed.run("reeve", "deploy", "shop/build/shop")
    assert installed.get("/shop/?name=Ada") == "Hello, Ada, from shop under pages\n"
    assert "100% tests passed, 0 tests failed out of 1" in installed.run("ctest", "--test-dir", "shop/build")


def test_the_manuals_tests_build_with_a_bare_compiler_and_find_the_installed_server(installed):
    shutil.copytree(SAMPLES / "orders", installed.home / "orders")
    write(installed.home / "shop_test.cpp", "".join(examples("test-kit.md", "cpp")))
    (command,) = examples("test-kit.md", "sh")
    flags = " -Wall -Wextra -Wconversion -Wshadow -Werror '-DREEVE_TEST_APPLICATION=\"orders\"'"
    installed.run("sh", "-c", command.strip() + flags, PKG_CONFIG_PATH=f"{installed.prefix}/share/pkgconfig")
    installed.run("mkdir", "tmp")
    assert "PASSED  ] 2 tests" in installed.run("./shop_test", PATH="/nowhere", TMPDIR="tmp")
    assert not list((installed.home / "tmp").iterdir())


def test_a_moved_prefix_is_found_by_cmake_and_pkg_config(installed):
    moved = installed.prefix.rename(installed.prefix.with_name("moved"))
    version = run(REEVE, "--version").split()[1]
    flags = installed.run("pkg-config", "--cflags", f"reeve = {version}", PKG_CONFIG_PATH=f"{moved}/share/pkgconfig")
    assert Path(flags.strip().removeprefix("-I")).resolve() == moved / "include"

    write(
        installed.home / "probe/CMakeLists.txt",
        f"""cmake_minimum_required(VERSION 3.20)
        project(probe NONE)
        find_package(reeve {version} REQUIRED)
        get_target_property(headers reeve::sdk INTERFACE_INCLUDE_DIRECTORIES)
        message(STATUS "headers: ${{headers}}")""",
    )
    output = installed.run("cmake", "-S", "probe", "-B", "build", f"-DCMAKE_PREFIX_PATH={moved}")
    assert f"headers: {moved}/include\n" in output


def test_the_unit_is_valid_and_copies_the_default_domain_once(installed):
    unit = installed.prefix / UNIT
    manuals = str(installed.prefix / "share/man")
    assert installed.run("sh", "-c", 'systemd-analyze verify "$0" 2>&1', unit, MANPATH=manuals) == ""
    assert setting(unit, "ExecStart") == [f"{installed.prefix}/bin/reeve", "serve"]

    domain = installed.home / "domain"
    installed.run("mkdir", domain)
    installed.run(*setting(unit, "ExecStartPre"), cwd=domain)
    installed.serve()
    installed.run("reeve", "config", "create", "work-manager", "mine")
    (domain / "config/jms/orders-jms.xml").unlink()
    installed.run(*setting(unit, "ExecStartPre"), cwd=domain)
    assert "<name>mine</name>" in (domain / "config/config.xml").read_text()
    assert not (domain / "config/jms/orders-jms.xml").exists()


def test_the_man_page_has_every_verb_and_option(installed):
    page = installed.prefix / "share/man/man1/reeve.1"
    assert run("sh", "-c", 'groff -man -ww -z "$0" 2>&1', page) == ""
    text = run("groff", "-man", "-Tascii", "-rLL=300n", "-P-cbou", page)
    common, _, rest = text.partition("\nVERBS\n")
    entries = re.split(r"^ {7}(?=[a-z])", rest.partition("\nEXIT STATUS\n")[0], flags=re.MULTILINE)[1:]
    assert len(entries) == len(verbs()) > 0
    for verb, entry in zip(verbs(), entries):
        assert entry.startswith(verb)
        for option in re.findall(r"^  (--\S+)", run(REEVE, *verb.split(), "--help"), re.MULTILINE):
            assert option in common + entry


def test_bash_completes_verbs_options_files_and_applications(installed):
    def offers(line):
        script = """source "$0"; COMP_WORDS=(reeve "$@"); COMP_CWORD=$#; _reeve; printf '%s\n' "${COMPREPLY[@]}" """
        return set(installed.run("bash", "-c", script, installed.prefix / COMPLETION, *line.split(" ")).split())

    installed.run("reeve", "init", "other")
    installed.environment["REEVE_DOMAIN"] = "other"
    installed.serve()
    installed.run("reeve", "deploy", shutil.copytree(SAMPLES / "hello", installed.home / "hello"))
    write(installed.home / "other.xml", "")

    assert offers("") == {verb.split()[0] for verb in verbs()}
    assert offers("--json queue ") == {verb.split()[1] for verb in verbs() if verb.startswith("queue ")}
    assert offers("deploy --no-s") == {"--no-start"}
    assert offers("deploy --plan ot") == offers("deploy ot") == {"other", "other.xml"}
    assert offers("list --domain ot") == offers("list --domain = ot") == {"other"}
    assert offers("stop --timeout 5 ") == {"hello"}
    assert offers("stop hello ") == offers("stop --domain nowhere ") == offers("stop --timeout ") == set()


def test_the_debian_package(installed):
    folder, root = installed.home / "package", installed.home / "root"
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder, umask=0o022)
    (package,) = folder.glob("reeve_*.deb")
    installed.run("dpkg-deb", "--raw-extract", package, root)

    def files(top):
        return {path.relative_to(top) for path in top.rglob("*") if path.is_file()}

    assert {path.name for path in root.iterdir()} == {"DEBIAN", "usr"}  # so it owns no domain
    assert files(root / "usr") == files(installed.prefix)
    assert all(" root/root " in line for line in run("dpkg-deb", "--contents", package).splitlines())
    assert "libsqlite3-0" in run("dpkg-deb", "--field", package, "Depends")
    assert installed.run(root / "usr/bin/reeve", "--version") == run(REEVE, "--version")
    assert setting(root / "usr" / UNIT, "ExecStart") == ["/usr/bin/reeve", "serve"]

    # DPKG_ROOT keeps the scripts to the unpacked tree. Its owner could delete the state.
    state = root / "var/lib/reeve/state/format"
    enabled = root / "etc/systemd/system/multi-user.target.wants/reeve.service"
    installed.run("mkdir", "-p", state.parent, enabled.parent)
    installed.run("touch", state, enabled)
    for script, action in [("postinst", "configure"), ("prerm", "remove"), ("postrm", "remove"), ("postrm", "purge")]:
        installed.run(root / "DEBIAN" / script, action, DPKG_ROOT=str(root))
    (name,) = setting(root / "usr" / UNIT, "User")
    assert re.search(rf"^{name}:.*:/var/lib/reeve:", (root / "etc/passwd").read_text(), re.MULTILINE)
    assert state.exists() and not enabled.exists()


def test_fetch_content_gives_the_sdk_alone(domain):
    repository, project = domain.folder / "repository", domain.folder / "shop"
    for name in ("descriptors", "modules", "server", "scripts"):
        shutil.copytree(ROOT / name, repository / name)
    shutil.copy(ROOT / "CMakeLists.txt", repository)
    environment = {"PATH": os.environ["PATH"], "HOME": str(domain.folder)}
    for words in ("init -b main", "add .", "-c user.name=test -c user.email=test@localhost commit -m Copy"):
        run("git", *words.split(), cwd=repository, env=environment)

    (recipe,) = examples("installing.md", "cmake")
    write(project / "CMakeLists.txt", "cmake_minimum_required(VERSION 3.25)\nproject(shop LANGUAGES CXX)\n" + recipe)
    shutil.copy(ROOT / "plugins/hello/hello.cpp", project / "shop.cpp")
    build = project / "build"
    run("cmake", "-S", project, "-B", build, "-G", "Ninja", f"-DREEVE_URL={repository.as_uri()}", env=environment)
    run("cmake", "--build", build)

    assert [path.name for path in build.rglob("*.o")] == ["shop.cpp.o"]
    assert not re.search("Boost|OPENSSL|PKG_CONFIG|CMAKE_C_COMPILER:", (build / "CMakeCache.txt").read_text())
    domain.serve().run("deploy", build / "shop")
    assert domain.get("/shop/") == "Hello, World!\n"
