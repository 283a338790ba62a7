<?xml version="1.0" encoding="UTF-8"?>
<ejb-jar>
  <enterprise-beans>
    <session>
      <ejb-name>Ledger</ejb-name>
      <ejb-class>reports.Ledger</ejb-class>
      <session-type>Stateless</session-type>
    </session>
    <session>
      <ejb-name>Basket</ejb-name>
      <ejb-class>reports.Basket</ejb-class>
      <session-type>Stateful</session-type>
    </session>
  </enterprise-beans>
</ejb-jar>
