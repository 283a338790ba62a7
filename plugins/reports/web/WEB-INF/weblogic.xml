<?xml version="1.0" encoding="UTF-8"?>
<weblogic-web-app>
  <wl-dispatch-policy>pages</wl-dispatch-policy>

  <work-manager>
    <name>pages</name>
    <response-time-request-class>
      <name>Interactive</name>
      <goal-ms>500</goal-ms>
    </response-time-request-class>
  </work-manager>
</weblogic-web-app>
