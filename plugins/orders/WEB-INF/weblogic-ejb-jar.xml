<?xml version="1.0" encoding="UTF-8"?>
<weblogic-ejb-jar>
  <weblogic-enterprise-bean>
    <ejb-name>Clerk</ejb-name>
    <dispatch-policy>clerks</dispatch-policy>
  </weblogic-enterprise-bean>

  <!-- Never more clerks than the database has connections. -->
  <work-manager>
    <name>clerks</name>
    <max-threads-constraint>
      <name>Connections</name>
      <pool-name>jdbc/orders</pool-name>
    </max-threads-constraint>
  </work-manager>
</weblogic-ejb-jar>
