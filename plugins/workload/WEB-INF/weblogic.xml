<?xml version="1.0" encoding="UTF-8"?>
<weblogic-web-app>
  <!-- Define a work manager called "default" here, or name one of the domain's:

  <wl-dispatch-policy>reports</wl-dispatch-policy>
  -->
</weblogic-web-app>
