<?xml version="1.0" encoding="UTF-8"?>
<web-app>
  <!-- The server answers these with a 401 unless they have a proven caller, before it reads or queues them. -->
  <security-constraint>
    <web-resource-collection>
      <web-resource-name>What only the user may see</web-resource-name>
      <url-pattern>/api/user</url-pattern>
      <url-pattern>/api/articles/feed</url-pattern>
      <http-method-omission>OPTIONS</http-method-omission>
    </web-resource-collection>
    <web-resource-collection>
      <web-resource-name>Changes</web-resource-name>
      <url-pattern>/api/articles/*</url-pattern>
      <url-pattern>/api/profiles/*</url-pattern>
      <http-method-omission>GET</http-method-omission>
      <http-method-omission>HEAD</http-method-omission>
      <http-method-omission>OPTIONS</http-method-omission>
    </web-resource-collection>
    <auth-constraint><role-name>**</role-name></auth-constraint>
  </security-constraint>

  <resource-ref>
    <res-ref-name>jdbc/conduit</res-ref-name>
    <res-type>javax.sql.DataSource</res-type>
  </resource-ref>
</web-app>
