<weblogic-jms>
  <queue name="Orders"/>
  <topic name="Prices"/>
</weblogic-jms>
