"""`check` refuses what `deploy` refuses, with the same message."""

import os

from harness.xml import tag


def assert_both_refuse(domain, message, source, *options):
    for verb in "check", "deploy":
        assert message in domain.run(verb, source, *options, code=1), verb


def test_a_folder_that_cannot_be_copied_or_named(domain):
    source = domain.serve().application("shop")
    assert_both_refuse(domain, "cannot be an application's name", source, "--name", "a;b")
    (source / "outside.txt").symlink_to(domain.config)
    assert_both_refuse(domain, "is a link that leads out of the application", source)
    (source / "outside.txt").unlink()
    os.mkfifo(source / "pipe")
    assert_both_refuse(domain, "is neither a file nor a folder", source)


def test_names_that_a_deployed_application_has(domain):
    cookie = tag("session-descriptor", cookie_path="/")
    domain.serve().deploy("shop", cookie)
    domain.run("check", domain.application("shop", cookie), "--strict")
    same_root = domain.application("other", tag("context-root", "/shop"))
    assert_both_refuse(domain, "the context root /shop belongs to shop", same_root)


def test_conflicts_between_the_applications_of_a_domain(domain):
    def element(name, **more):
        source = domain.application(name, tag("context-root", "/same"))
        return tag("app-deployment", name=name, source_path=source, **more)

    domain.serve().deploy("shop")
    domain.shut_down()
    domain.configure(element("a"), element("b"))
    assert "the context root /same belongs to a" in domain.run("check", code=1)
    domain.configure(element("shop"))
    assert "shop has also been deployed from the command line" in domain.run("check", code=1)
    servers = tag("server", name="one") + tag("server", name="two")
    domain.configure(servers, element("a", target="one"), element("b", target="two")).run("check")
