<jdbc-data-source>
  <name>Notes</name>
  <jdbc-driver-params><url>jdbc:sqlite:data/notes.db</url></jdbc-driver-params>
  <jdbc-data-source-params><jndi-name>jdbc/notes</jndi-name></jdbc-data-source-params>
</jdbc-data-source>
