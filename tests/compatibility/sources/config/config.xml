<domain>
  <self-tuning>
    <max-threads-constraint><name>Sums</name><count>2</count></max-threads-constraint>
    <work-manager><name>sums</name><max-threads-constraint>Sums</max-threads-constraint></work-manager>
  </self-tuning>
  <jdbc-system-resource><name>Notes</name><descriptor-file-name>jdbc/notes.xml</descriptor-file-name></jdbc-system-resource>
  <jms-system-resource><name>Shop</name><descriptor-file-name>jms/shop.xml</descriptor-file-name></jms-system-resource>
</domain>
