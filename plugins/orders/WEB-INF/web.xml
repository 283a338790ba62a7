<?xml version="1.0" encoding="UTF-8"?>
<web-app>
  <resource-ref>
    <res-ref-name>jdbc/orders</res-ref-name>
    <res-type>javax.sql.DataSource</res-type>
  </resource-ref>
  <resource-ref>
    <res-ref-name>jms/orders</res-ref-name>
    <res-type>javax.jms.Queue</res-type>
  </resource-ref>
</web-app>
