<?xml version="1.0" encoding="UTF-8"?>
<weblogic-application>
  <!-- Both modules name this constraint, so together they never run more than four sums. -->
  <max-threads-constraint>
    <name>Sums</name>
    <count>4</count>
  </max-threads-constraint>

  <work-manager>
    <name>wm/reports</name>
    <fair-share-request-class>
      <name>Background</name>
      <fair-share>20</fair-share>
    </fair-share-request-class>
    <max-threads-constraint-name>Sums</max-threads-constraint-name>
  </work-manager>
</weblogic-application>
