<?xml version="1.0" encoding="UTF-8"?>
<!-- After an edit, `reeve check` finds mistakes and `reeve reload` applies it. -->
<domain>
  <server>
    <name>server</name>
    <listen-address>127.0.0.1</listen-address>
    <listen-port>7001</listen-port>
  </server>

  <!-- Work managers that any application may name. None is needed: the pool tunes itself. To add one:

       reeve config create max-threads-constraint Reports count=4
       reeve config create work-manager reports max-threads-constraint=Reports
  -->
  <self-tuning>
  </self-tuning>

  <!-- A database and a queue to start from. The orders sample uses them. -->
  <jdbc-system-resource>
    <name>OrdersDatabase</name>
    <descriptor-file-name>jdbc/orders-jdbc.xml</descriptor-file-name>
  </jdbc-system-resource>
  <jms-system-resource>
    <name>OrdersMessaging</name>
    <descriptor-file-name>jms/orders-jms.xml</descriptor-file-name>
  </jms-system-resource>
</domain>
