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
    same_cookie = domain.application("other", cookie)
    assert_both_refuse(domain, "sets the same session cookie as the module 'shop'", same_cookie, "--strict")


def test_descriptors_that_do_not_fit_the_registered_classes(domain):
    def bean(element, name, *content, **children):
        return {"beans": tag(element, *content, ejb_name=name, **children), "libraries": ("probe", "components")}

    unmapped = [tag("servlet", servlet_name=name, servlet_class="Probe") for name in "AB"]
    adapter = tag("message-driven-descriptor", resource_adapter_jndi_name="Absent")
    from_adapter = tag("weblogic-enterprise-bean", adapter, ejb_name="Consumer")
    domain.serve()
    for message, parts in [
        ("servlets 'A' and 'B' both answer at '/*'", {"web": "".join(unmapped)}),
        ("bean 'Service' is stateful, but", bean("session", "Service", session_type="Stateful")),
        ("bean 'Consumer' has no destination", bean("message-driven", "Consumer")),
        ("registers an adapter 'Absent'", bean("message-driven", "Consumer") | {"weblogic_beans": from_adapter}),
    ]:
        assert_both_refuse(domain, message, domain.application("shop", consumer="hold", **parts))
    undeclared = domain.application("shop", libraries=("probe", "components"), consumer="hold")
    assert_both_refuse(domain, "bean 'Consumer' will get no messages", undeclared, "--strict")


def test_a_reference_to_the_bean_of_another_application(domain):
    source = domain.serve().application("shop", web=tag("ejb-ref", ejb_ref_name="tax", ejb_link="billing/Service"))
    assert_both_refuse(domain, "there is no bean 'billing/Service'", source)
    domain.deploy("billing", libraries=("probe", "components"))
    for verb in "check", "deploy":
        domain.run(verb, source)


def test_an_error_page_that_a_registered_servlet_answers_for_is_not_missing(domain):
    source = domain.serve().application("shop", web=tag("error-page", location="/echo"))
    for verb in "check", "deploy":
        domain.run(verb, source, "--strict")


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
