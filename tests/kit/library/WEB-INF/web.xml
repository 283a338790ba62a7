<?xml version="1.0" encoding="UTF-8"?>
<web-app>
  <context-param>
    <param-name>opening</param-name>
    <param-value>${OPENING:open}</param-value>
  </context-param>
  <security-constraint>
    <web-resource-collection>
      <web-resource-name>staff</web-resource-name>
      <url-pattern>/staff</url-pattern>
    </web-resource-collection>
    <auth-constraint><role-name>librarians</role-name></auth-constraint>
  </security-constraint>
  <security-role><role-name>librarians</role-name></security-role>
</web-app>
