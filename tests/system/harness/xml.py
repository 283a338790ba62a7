"""Short ways to write descriptors."""


def tag(element, /, *content, **children):
    """tag("a", "<x/>", b_c=1) is <a><b-c>1</b-c><x/></a>. A child that is None is left out."""
    named = [tag(key.replace("_", "-"), value) for key, value in children.items() if value is not None]
    return f"<{element}>{''.join(map(str, [*named, *content]))}</{element}>"


def manager(name, *content, share=None, minimum=None, maximum=None, capacity=None, **children):
    """An application's work manager, with its parts inline."""
    parts = [
        tag(element, name=f"{name}-{suffix}", **{key: value})
        for element, suffix, key, value in [
            ("fair-share-request-class", "share", "fair_share", share),
            ("min-threads-constraint", "min", "count", minimum),
            ("max-threads-constraint", "max", "count", maximum),
            ("capacity", "capacity", "count", capacity),
        ]
        if value is not None
    ]
    return tag("work-manager", *parts, *content, name=name, **children)


def policy(name):
    return tag("wl-dispatch-policy", name)


def limited(name, count, constraint=None, **children):
    """A work manager of config.xml and its maximum, to go inside self-tuning."""
    constraint = constraint or f"{name}-max"
    return tag("max-threads-constraint", name=constraint, count=count) + tag(
        "work-manager", name=name, max_threads_constraint=constraint, **children
    )


def tuning(*content):
    return tag("self-tuning", *content)


def server(*content, ceiling=None, **children):
    return tag("server", *content, name="test", self_tuning_thread_pool_size_max=ceiling, **children)


def servlet(name, pattern, *content, **init_parameters):
    parameters = [
        tag("init-param", param_name=key.replace("_", "-"), param_value=value) for key, value in init_parameters.items()
    ]
    return tag("servlet", *content, *parameters, servlet_name=name, servlet_class="Probe") + tag(
        "servlet-mapping", servlet_name=name, url_pattern=pattern
    )


def subsystem(name, *content):
    return f'<subsystem xmlns="urn:jboss:domain:{name}:1.1">{"".join(content)}</subsystem>'


def pool(element, name, *content, attributes="", **counts):
    sizes = [f'<{key.replace("_", "-")} count="{value}"/>' for key, value in counts.items()]
    return f'<{element}-thread-pool name="{name}" {attributes}>{"".join([*sizes, *content])}</{element}-thread-pool>'


def queue(name, *content, kind="queue", **children):
    return tag(kind, *content, **children).replace(">", f' name="{name}">', 1)


def consumer(dispatch_policy=None, *content, mode="hold", destination="In", **children):
    """The arguments of Domain.application() that give it the test modules' message-driven bean."""
    source = tag("message-driven-descriptor", *content, destination_jndi_name=destination, **children)
    return {
        "beans": tag("message-driven", ejb_name="Consumer"),
        "weblogic_beans": tag("weblogic-enterprise-bean", source, ejb_name="Consumer", dispatch_policy=dispatch_policy),
        "libraries": ("probe", "components"),
        "consumer": mode,
    }
