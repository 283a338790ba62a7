<?xml version="1.0" encoding="UTF-8"?>
<jdbc-data-source>
  <name>OrdersDatabase</name>
  <jdbc-driver-params>
    <!-- For PostgreSQL: jdbc:postgresql://localhost/orders?user=shop -->
    <url>jdbc:sqlite:data/orders.db</url>
  </jdbc-driver-params>
  <jdbc-connection-pool-params>
    <initial-capacity>0</initial-capacity>
    <max-capacity>10</max-capacity>
  </jdbc-connection-pool-params>
  <jdbc-data-source-params>
    <jndi-name>jdbc/orders</jndi-name>
  </jdbc-data-source-params>
</jdbc-data-source>
