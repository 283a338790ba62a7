<?xml version="1.0" encoding="UTF-8"?>
<application>
  <module>
    <ejb>ledger</ejb>
  </module>
  <module>
    <web>
      <web-uri>web</web-uri>
      <context-root>/reports</context-root>
    </web>
  </module>
</application>
