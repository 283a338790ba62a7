<?xml version="1.0" encoding="UTF-8"?>
<weblogic-jms>
  <queue name="Orders">
    <jndi-name>jms/orders</jndi-name>
    <delivery-params-overrides>
      <redelivery-delay>1000</redelivery-delay>
      <max-redelivery-delay>60000</max-redelivery-delay>
    </delivery-params-overrides>
    <delivery-failure-params>
      <redelivery-limit>6</redelivery-limit>
      <error-destination>FailedOrders</error-destination>
    </delivery-failure-params>
  </queue>
  <queue name="FailedOrders"/>
  <queue name="Jobs">
    <jndi-name>jms/jobs</jndi-name>
    <delivery-params-overrides>
      <redelivery-delay>1000</redelivery-delay>
      <max-redelivery-delay>60000</max-redelivery-delay>
    </delivery-params-overrides>
  </queue>
</weblogic-jms>
