<?xml version="1.0" encoding="UTF-8"?>
<weblogic-ejb-jar>
  <weblogic-enterprise-bean>
    <ejb-name>Ledger</ejb-name>
    <dispatch-policy>ledger</dispatch-policy>
  </weblogic-enterprise-bean>

  <work-manager>
    <name>ledger</name>
    <max-threads-constraint-name>Sums</max-threads-constraint-name>
  </work-manager>
</weblogic-ejb-jar>
