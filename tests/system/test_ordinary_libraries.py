"""Modules that are built on real libraries, each of which keeps state for the whole process."""

import shutil
import subprocess

import pytest
from harness.client import Load
from harness.compiler import SOURCES, application_with, link, link_module, servlet_object
from harness.domain import BUILD, write
from harness.manual import needs_plain_build
from harness.waiting import until
from harness.xml import tag

pytestmark = needs_plain_build

FLAGS = {
    "protobuf": ["order.pb.cc", "-I.", "-lprotobuf"],
    "curl": ["-lcurl"],
    "openmp": ["-fopenmp"],
    "asio": [],
    # Debian's archive is not built with -fPIC, so it links only if most of its symbols are bound within the module. The
    # function that the test watches is left for the dynamic linker to bind.
    "sqlite": ["-l:libsqlite3.a", "-Wl,-Bsymbolic,--export-dynamic-symbol=sqlite3_sourceid"],
    "glog": ["-lglog", "-lgflags"],
    "spdlog": ["-DSPDLOG_COMPILED_LIB", "-DSPDLOG_FMT_EXTERNAL", "-lspdlog", "-lfmt"],
    "libxml2": ["-I/usr/include/libxml2", "-lxml2"],
    "jemalloc": ["-ljemalloc"],
}


def build_common(folder, answer):
    return link(folder / "libcommon.so", SOURCES / "common.cpp", f'-DANSWER="{answer}"', "-Wl,-soname,libcommon.so")


def build(folder, name):
    """Returns the files for WEB-INF/lib."""
    if name == "common":
        return [build_common(folder, "ok"), link_module(folder / "shop.so", "-L.", "-lcommon", "-Wl,-rpath,$ORIGIN")]
    if name == "protobuf":
        subprocess.run(["protoc", f"--cpp_out={folder}", "order.proto"], cwd=SOURCES, check=True)
    return [link_module(folder / "shop.so", SOURCES / f"{name}.cpp", *FLAGS[name])]


def is_isolated(domain, name):
    return domain.row("applications", name)["isolated"]


@pytest.mark.parametrize("name", [*FLAGS, "common"])
def test_a_library_goes_through_the_whole_life_cycle(domain, name):
    files = build(domain.folder, name)

    def bring(verb, application, version):
        return domain.run(verb, application_with(domain, application, *files, version=version), "--strict")

    checked = domain.run("check", "--strict", application_with(domain, "shop", *files))
    assert "shop runs in a process of its own, because WEB-INF/lib/shop.so " in checked
    domain.serve().deploy("plain")
    bring("deploy", "twin", "twin")
    with Load(domain.port, "/plain/wm", 1) as plain, Load(domain.port, "/twin/", 1) as twin:
        assert checked.splitlines()[0] in bring("deploy", "shop", "1")
        with Load(domain.port, "/shop/") as own:
            for version in "23":
                bring("redeploy", "shop", version)
                until(lambda: own.replies[f"ok {version}"] or own.failures)
            domain.run("rollback", "shop")
            assert domain.get("/shop/") == "ok 2"
        domain.run("undeploy", "shop")
        bring("deploy", "shop", "4")
        assert domain.get("/shop/") == "ok 4"
    assert not own.failures and set(own.replies) == {"ok 1", "ok 2", "ok 3"}
    assert not plain.failures and not twin.failures and set(twin.replies) == {"ok twin"}

    domain.shut_down()
    domain.serve()
    assert [domain.get(path) for path in ("/shop/", "/twin/", "/plain/wm")] == ["ok 4", "ok twin", "default"]
    assert [is_isolated(domain, each) for each in ("shop", "twin", "plain")] == [True, True, False]
    assert "plain runs in the server's process, because it needs only" in domain.run("list")


def test_a_library_on_the_run_path_is_copied_into_the_version(domain):
    tree = domain.folder / "tree"
    common = build_common(tree / "common", "old")
    module = link_module(tree / "shop/shop.so", f"-L{common.parent}", "-lcommon", "-Wl,-rpath,$ORIGIN/../common")
    for verb in "check", "explain", "deploy":
        output = (domain.serve() if verb == "deploy" else domain).run(verb, module)
        assert f"{common} lies outside the application" in output and "shop.so needs libcommon.so" in output
    build_common(common.parent, "new")
    assert domain.get("/shop/") == "old "
    domain.run("redeploy", module)
    assert domain.get("/shop/") == "new "

    shutil.rmtree(tree)
    domain.shut_down()
    assert domain.serve().get("/shop/") == "new "
    domain.run("rollback", "shop")
    assert domain.get("/shop/") == "old "


def test_no_isolate_keeps_libraries_apart_and_mapped_in_the_servers_process(domain):
    domain.serve()
    for verb, name, answer in ("deploy", "a", "first"), ("deploy", "b", "second"), ("redeploy", "a", "third"):
        common = build_common(domain.folder, answer)
        source = application_with(domain, name, common, link_module(domain.folder / "shop.so", "-L.", "-lcommon"))
        output = domain.run(verb, source, *(["--no-isolate"] if verb == "deploy" else []))
        assert "warning" in output and "--no-isolate keeps it in the server's process" in output
        assert domain.get(f"/{name}/") == f"{answer} " and not is_isolated(domain, name)
    domain.run("undeploy", "a")
    assert sum("/libcommon-" in each for each in domain.mapped_libraries()) == 3
    assert domain.get("/b/") == "second "
    domain.shut_down()  # the audit would wait for those libraries to go


def test_a_static_sqlite_is_the_modules_own_in_the_servers_process_too(domain):
    (module,) = build(domain.folder, "sqlite")
    assert b"sqlite3_sourceid" in subprocess.check_output(["readelf", "--relocs", "--wide", module])
    domain.serve().run("deploy", module, "--no-isolate")
    assert domain.get("/shop/") == "ok " and not is_isolated(domain, "shop")
    domain.shut_down()  # it may start threads, so it stays mapped


OPENER = """#include <dlfcn.h>
#include <string>
std::string use_library() { return ::dlopen("libcommon.so", RTLD_NOW) != nullptr ? "opened" : ::dlerror(); }
"""


def test_origin_in_a_run_path_means_the_versions_own_folder(domain):
    module = link_module(domain.folder / "shop.so", write(domain.folder / "opener.cpp", OPENER), "-Wl,-rpath,$ORIGIN")
    source = application_with(domain, "shop", module, build_common(domain.folder, "ok"))
    assert "no module links it" in domain.serve().run("deploy", source, "--isolate", "--strict")
    shutil.rmtree(source)
    assert domain.get("/shop/") == "opened "


FAULTY = """#include <string>
std::string use_library() {
  volatile int large = 2147483647;
  const int sum = large + 1;
  int* freed = new int{sum};
  delete freed;
  return *freed == 1 ? "one" : "survived";
}
"""


@pytest.mark.parametrize("compiler", ["g++", "clang++-19"])
@pytest.mark.parametrize("sanitizer, status, line", [("address", 502, 7), ("undefined", 200, 4)])
def test_a_sanitized_module_deploys_and_its_report_names_the_line(domain, compiler, sanitizer, status, line):
    domain.expected_errors.append("the process of version")
    source = write(domain.folder / "faulty.cpp", FAULTY)
    module = link_module(domain.folder / "shop.so", source, "-g", f"-fsanitize={sanitizer}", compiler=compiler)
    shop = application_with(domain, "shop", module, weblogic=tag("isolation", memory_limit="256m"))
    domain.run("check", shop, "--strict")
    output = domain.serve().run("deploy", shop)
    assert ("memory-limit is not applied" in output) == (sanitizer == "address")
    assert domain.request("/shop/").status == status
    domain.wait_for_log(f"faulty.cpp:{line}")
    if sanitizer == "address":
        domain.wait_for_log("in 'GET /shop/' of 'Use' (AddressSanitizer: heap-use-after-free")
        refusal = domain.run("deploy", module, "--name", "shared", "--no-isolate", code=1)
        assert "was built with -fsanitize=address, so it can run only in a process of its own" in refusal


PROJECT = """cmake_minimum_required(VERSION 3.25)
project(shop CXX)
find_package(reeve REQUIRED)
reeve_add_module(shop SOURCES empty.cpp {servlet})
target_link_libraries(shop PRIVATE {linked})
add_library(common SHARED {sources}/common.cpp)
target_compile_definitions(common PRIVATE ANSWER="{answer}")
set_target_properties(common PROPERTIES VERSION 1.2 SOVERSION 1)
add_library(wrapper INTERFACE)
target_link_libraries(wrapper INTERFACE $<BUILD_INTERFACE:common>)
"""


def test_reeve_add_module_bundles_shared_targets_and_drops_what_is_gone(domain):
    project, output = domain.folder / "project", domain.folder / "build"

    def build_with(answer, linked="wrapper"):
        text = PROJECT.format(servlet=servlet_object(), sources=SOURCES, answer=answer, linked=linked)
        write(project / "CMakeLists.txt", text)
        if not output.exists():
            subprocess.run(
                ["cmake", "-GNinja", "-S", project, "-B", output, f"-DCMAKE_PREFIX_PATH={BUILD}"], check=True
            )
        subprocess.run(["cmake", "--build", output], check=True)
        return sorted(file.name for file in (output / "shop").rglob("*") if file.is_file())

    write(project / "empty.cpp", "")
    descriptor = write(project / "WEB-INF/web.xml", "<web-app/>")
    assert build_with("old") == ["libcommon.so.1", "shop.so", "web.xml"]
    assert "lies outside" not in domain.serve().run("deploy", output / "shop")
    descriptor.unlink()
    assert build_with("new") == ["libcommon.so.1", "shop.so"]
    assert domain.get("/shop/") == "old "
    domain.run("redeploy", output / "shop")
    assert build_with("new", linked="m") == ["shop.so"]
    shutil.rmtree(output)
    domain.shut_down()
    assert domain.serve().get("/shop/") == "new "
