<?xml version="1.0" encoding="UTF-8"?>
<weblogic-web-app>
  <!-- A new domain has jdbc/orders. Set CONDUIT_DATA_SOURCE in the server's environment to use another. -->
  <resource-description>
    <res-ref-name>jdbc/conduit</res-ref-name>
    <jndi-name>${CONDUIT_DATA_SOURCE:jdbc/orders}</jndi-name>
  </resource-description>

  <!-- No key is named, so the server makes one and keeps it in the domain. -->
  <bearer-tokens>
    <scheme>Token</scheme>
    <lifetime-secs>604800</lifetime-secs>
  </bearer-tokens>

  <!-- A front end on any site may call the API. That is safe, since a browser does not send a token by itself. -->
  <cors><allowed-origin>*</allowed-origin></cors>

  <!-- A request waits for a database connection in the queue, where it holds no thread. -->
  <wl-dispatch-policy>api</wl-dispatch-policy>
  <work-manager>
    <name>api</name>
    <max-threads-constraint>
      <name>Connections</name>
      <pool-name>${CONDUIT_DATA_SOURCE:jdbc/orders}</pool-name>
    </max-threads-constraint>
  </work-manager>

  <!-- Hashing a password is slow. With a queue of their own, many sign-ins do not hold up the other routes. -->
  <work-manager>
    <name>passwords</name>
    <max-threads-constraint><name>Hashing</name><count>2</count></max-threads-constraint>
    <capacity><name>SignIns</name><count>500</count></capacity>
  </work-manager>
</weblogic-web-app>
