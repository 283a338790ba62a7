<?xml version="1.0" encoding="UTF-8"?>
<web-app>
  <servlet>
    <servlet-name>Year</servlet-name>
    <servlet-class>reports.Year</servlet-class>
  </servlet>
  <servlet-mapping>
    <servlet-name>Year</servlet-name>
    <url-pattern>/year</url-pattern>
  </servlet-mapping>

  <resource-ref>
    <res-ref-name>wm/reports</res-ref-name>
    <res-type>commonj.work.WorkManager</res-type>
  </resource-ref>
  <env-entry>
    <env-entry-name>currency</env-entry-name>
    <env-entry-type>java.lang.String</env-entry-type>
    <env-entry-value>EUR</env-entry-value>
  </env-entry>

  <session-config>
    <session-timeout>30</session-timeout>
  </session-config>
</web-app>
