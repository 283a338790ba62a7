#include "server/resources/data/observed_statement.hpp"

#include "server/resources/data/jdbc_url.hpp"
#include "server/resources/data/placeholders.hpp"

namespace reeve::resources {

ObservedStatement::ObservedStatement(StatementMetrics& metrics, const DataSourceSettings& source,
                                     std::string_view application, std::string_view sql)
    : metrics_(metrics), span_(CallContext::current().trace, tracing::SpanKind::client, application) {
  if (!span_.is_recorded()) return;
  const std::string_view system = driver_name_of(source.connection.url);
  const SqlOutline outline = outline_of(sql);
  span_.set_name(outline.summary.empty() ? system : outline.summary)
      .set("db.system.name", system)
      .set("db.query.summary", outline.summary)
      .set("db.query.text", outline.text)
      .set("reeve.data_source", source.name);
}

// The error's text is left out of the span, since a database may quote a parameter in it.
void ObservedStatement::note_failure(const DataError& error) {
  ++metrics_.failed;
  span_.set("db.response.status_code", error.sql_state());
  span_.fail(error.sql_state().empty() ? "_OTHER" : error.sql_state());
}

}  // namespace reeve::resources
