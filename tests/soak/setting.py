"""The soak's domain, and the descriptors of each copy of its application."""

from pathlib import Path

from books import CAPACITY

TUNABLE = "pages", "jobs", "messages"  # each is a work manager, a class and a maximum that all applications share
MORE_SETTINGS = {"narrow": "<capacity>Room</capacity>", "pages": "<share-by><key>header:Cookie</key></share-by>"}

RESOURCES = {
    "soak-jms.xml": '<weblogic-jms><queue name="Inbox"/></weblogic-jms>',
    "soak-jdbc.xml": """<jdbc-data-source>
  <name>Database</name>
  <jdbc-driver-params><url>jdbc:sqlite::memory:</url></jdbc-driver-params>
  <jdbc-connection-pool-params>
    <max-capacity>1</max-capacity>
    <connection-reserve-timeout-seconds>0</connection-reserve-timeout-seconds>
  </jdbc-connection-pool-params>
</jdbc-data-source>""",
}

BEANS = """<ejb-jar><enterprise-beans>
  <session><ejb-name>Service</ejb-name><session-type>Stateless</session-type></session>
  <session><ejb-name>Counter</ejb-name><session-type>Stateful</session-type></session>
  <message-driven><ejb-name>Consumer</ejb-name></message-driven>
</enterprise-beans></ejb-jar>"""

# The caches are smaller than the number of clients, so that sessions and beans are passivated all the time.
WEBLOGIC_BEANS = """<weblogic-ejb-jar>
  <weblogic-enterprise-bean>
    <ejb-name>Service</ejb-name><dispatch-policy>jobs</dispatch-policy>
  </weblogic-enterprise-bean>
  <weblogic-enterprise-bean>
    <ejb-name>Counter</ejb-name>
    <stateful-session-descriptor>
      <stateful-session-cache><max-beans-in-cache>3</max-beans-in-cache></stateful-session-cache>
    </stateful-session-descriptor>
  </weblogic-enterprise-bean>
  <weblogic-enterprise-bean>
    <ejb-name>Consumer</ejb-name><dispatch-policy>messages</dispatch-policy>
    <message-driven-descriptor><destination-jndi-name>Inbox</destination-jndi-name></message-driven-descriptor>
  </weblogic-enterprise-bean>
</weblogic-ejb-jar>"""


def config_xml(maxima: dict[str, int], shares: dict[str, int]) -> str:
    managers = "".join(
        f"""
    <fair-share-request-class><name>{name}</name><fair-share>{shares[name]}</fair-share></fair-share-request-class>
    <max-threads-constraint><name>{name}</name><count>{count}</count></max-threads-constraint>
    <work-manager>
      <name>{name}</name>
      <fair-share-request-class>{name}</fair-share-request-class>
      <max-threads-constraint>{name}</max-threads-constraint>{MORE_SETTINGS.get(name, "")}
    </work-manager>"""
        for name, count in maxima.items()
    )
    return f"""<domain>
  <server><name>soak</name><idle-thread-timeout-secs>1</idle-thread-timeout-secs></server>
  <self-tuning>
    <capacity><name>Room</name><count>{CAPACITY}</count></capacity>{managers}
  </self-tuning>
  <jms-system-resource><name>Jms</name><descriptor-file-name>soak-jms.xml</descriptor-file-name></jms-system-resource>
  <jdbc-system-resource>
    <name>Database</name><descriptor-file-name>soak-jdbc.xml</descriptor-file-name>
  </jdbc-system-resource>
</domain>
"""


def write_application(web_inf: Path, folder: Path, isolated: bool) -> None:
    """`folder` is where its handlers keep the journal and the seats."""
    servlets = "".join(
        f"""
  <servlet>
    <servlet-name>{name}</servlet-name><servlet-class>Page</servlet-class>
    <init-param><param-name>wl-dispatch-policy</param-name><param-value>{name}</param-value></init-param>
  </servlet>"""
        for name in ("pages", "narrow")
    )
    files = {
        "web.xml": f"""<web-app>
  <context-param><param-name>folder</param-name><param-value><![CDATA[{folder}]]></param-value></context-param>
  {servlets}
</web-app>""",
        "weblogic.xml": f"""<weblogic-web-app>
  <session-descriptor><cache-size>3</cache-size></session-descriptor>{"<isolation/>" * isolated}
</weblogic-web-app>""",
        "ejb-jar.xml": BEANS,
        "weblogic-ejb-jar.xml": WEBLOGIC_BEANS,
    }
    for name, text in files.items():
        (web_inf / name).write_text(text)
