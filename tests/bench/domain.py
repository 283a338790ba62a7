"""The descriptors of a benchmark's domain and applications."""

import shutil
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Share:
    value: int


@dataclass(frozen=True)
class Goal:
    ms: int


RequestClass = Share | Goal


@dataclass(frozen=True)
class Domain:
    """Copies of the workload sample, by name. One with a class runs under a domain work manager of its own name."""

    applications: dict[str, RequestClass | None]
    maximum: int | None = None  # one constraint for all the work managers
    isolated: str | None = None  # the one that has a process of its own

    def config_xml(self) -> str:
        elements = []
        constraint = ""
        if self.maximum:
            elements.append(_named("max-threads-constraint", "shared", f"<count>{self.maximum}</count>"))
            constraint = "<max-threads-constraint>shared</max-threads-constraint>"
        for name, request_class in self.applications.items():
            if request_class is None:
                continue
            if isinstance(request_class, Share):
                kind, setting = "fair-share-request-class", f"<fair-share>{request_class.value}</fair-share>"
            else:
                kind, setting = "response-time-request-class", f"<goal-ms>{request_class.ms}</goal-ms>"
            elements.append(_named(kind, f"{name}-class", setting))
            elements.append(_named("work-manager", name, f"<{kind}>{name}-class</{kind}>{constraint}"))
        return "\n".join(["<domain><self-tuning>", *elements, "</self-tuning></domain>\n"])

    def copy_application(self, name: str, sample: Path, folder: Path) -> Path:
        copy = folder / name
        shutil.copytree(sample, copy)
        policy = f"<wl-dispatch-policy>{name}</wl-dispatch-policy>" if self.applications[name] else ""
        isolation = "<isolation/>" if name == self.isolated else ""
        (copy / "WEB-INF/weblogic.xml").write_text(f"<weblogic-web-app>{policy}{isolation}</weblogic-web-app>\n")
        return copy


def _named(element: str, name: str, content: str) -> str:
    return f"  <{element}><name>{name}</name>{content}</{element}>"
