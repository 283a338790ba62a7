// What the suite `database` measures: an indexed SELECT by each of the three ways to run one. The suite
// `rehearse` uses the slow query.
#include <memory>
#include <optional>
#include <random>
#include <string>

#include <reeve/reeve.hpp>

namespace {

constexpr const char* query = "SELECT id, number FROM world WHERE id = ?";

int any_id() {
  thread_local std::minstd_rand random{std::random_device{}()};
  return std::uniform_int_distribution{1, 10'000}(random);
}

std::string line_of(const reeve::Rows& rows) { return rows[0][0].as_string() + " " + rows[0][1].as_string() + "\n"; }

}  // namespace

REEVE_MODULE(registry) {
  const auto source = std::make_shared<std::optional<reeve::DataSource>>();
  registry.on_start([source] { *source = reeve::lookup<reeve::DataSource>("Db"); });

  registry.get("/lease/work", [source](reeve::Request&, reeve::Response& response) {
    response.write(line_of(source->value().lease().execute(query, any_id())));
  });
  registry.get("/execute/work", [source](reeve::Request&, reeve::Response& response) {
    response.write(line_of(source->value().execute(query, any_id())));
  });
  registry.get("/slow", [source](reeve::Request& request, reeve::Response&) {
    source->value().lease().execute("SELECT pg_sleep(?::float / 1000)", request.parameter("ms").value_or("0"));
  });
  registry.get("/batch/work", [source](reeve::Request&, reeve::Response& response) {
    reeve::Batch batch;
    for (int count = 0; count < 20; ++count) batch.add(query, any_id());
    for (const reeve::Rows& rows : source->value().execute(batch)) response.write(line_of(rows));
  });
}
