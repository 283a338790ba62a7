#include "server/rehearsal/recording_header.hpp"

#include <algorithm>
#include <limits>
#include <stdexcept>

#include <boost/json.hpp>
#include <fmt/format.h>

namespace reeve::rehearsal {
namespace {

namespace json = boost::json;

constexpr std::uint64_t largest_count = std::numeric_limits<int>::max();

template <typename Items, typename Convert>
json::array list_of(const Items& items, Convert convert) {
  json::array list;
  for (const auto& item : items) list.push_back(convert(item));
  return list;
}

json::value to_json(const Setup::DataSource& source) {
  json::object object{{"name", source.name},
                      {"jndi_names", json::value_from(source.jndi_names)},
                      {"max_capacity", source.max_capacity},
                      {"has_round_trips", source.has_round_trips}};
  if (source.reserve_timeout != Duration::max()) {
    object["reserve_timeout_seconds"] = source.reserve_timeout / std::chrono::seconds{1};
  }
  if (source.max_waiters <= largest_count) object["max_waiters"] = source.max_waiters;
  return object;
}

json::value to_json(const Setup& setup) {
  const auto scope_json = [](const Setup::Scope& scope) {
    return json::object{{"application", scope.application}, {"module", scope.module}, {"text", scope.text}};
  };
  return {{"cpus", setup.cpus},
          {"max_threads", setup.max_threads},
          {"shared_capacity", setup.shared_capacity},
          {"scopes", list_of(setup.scopes, scope_json)},
          {"data_sources", list_of(setup.data_sources, [](const auto& source) { return to_json(source); })},
          {"named_pools", json::value_from(setup.named_pools)}};
}

json::value to_json(const Origin& origin) {
  return {{"application", origin.application}, {"work_manager", origin.work_manager},
          {"component", origin.component},     {"request_class", origin.request_class},
          {"module", origin.module},           {"dispatch_policy", origin.dispatch_policy},
          {"is_declared", origin.is_declared}};
}

/// The members of one object. Each getter throws if its key is missing or has a value of another kind.
class Members {
 public:
  explicit Members(const json::value& value) : value_(value) {}

  bool has(std::string_view key) const { return value_.is_object() && value_.get_object().contains(key); }
  Members object(std::string_view key) const { return Members{has(key) ? value_.at(key) : throw mistake(key)}; }

  template <typename Value = std::string>
  Value get(std::string_view key) const {
    auto converted = has(key) ? json::try_value_to<Value>(value_.at(key)) : throw mistake(key);
    return converted ? std::move(*converted) : throw mistake(key);
  }

  template <typename Number>
  Number number(std::string_view key, Number least, Number most) const {
    const auto found = get<Number>(key);
    return found >= least && found <= most ? found : throw mistake(key);
  }

  std::size_t count(std::string_view key, std::uint64_t least = 1) const { return number(key, least, largest_count); }
  TimePoint time(std::string_view key) const { return time_at(number<std::uint64_t>(key, 0, latest_time)); }

  std::vector<Members> objects(std::string_view key) const {
    if (!has(key) || !value_.at(key).is_array()) throw mistake(key);
    std::vector<Members> all;
    for (const json::value& item : value_.at(key).get_array()) all.emplace_back(item);
    return all;
  }

 private:
  static std::runtime_error mistake(std::string_view key) {
    return std::runtime_error{fmt::format("the header has no valid \"{}\"", key)};
  }

  const json::value& value_;
};

Setup::DataSource read_source(const Members& members) {
  Setup::DataSource source{.name = members.get("name"),
                           .jndi_names = members.get<std::vector<std::string>>("jndi_names"),
                           .max_capacity = members.count("max_capacity"),
                           .has_round_trips = members.get<bool>("has_round_trips")};
  if (members.has("reserve_timeout_seconds")) {
    source.reserve_timeout = std::chrono::seconds{members.count("reserve_timeout_seconds", 0)};
  }
  if (members.has("max_waiters")) source.max_waiters = members.count("max_waiters", 0);
  return source;
}

Setup read_setup(const Members& members) {
  Setup setup{.cpus = members.number("cpus", 0.001, 65536.0),
              .max_threads = members.count("max_threads"),
              .shared_capacity = members.count("shared_capacity"),
              .named_pools = members.get<std::vector<std::string>>("named_pools")};
  for (const Members& scope : members.objects("scopes")) {
    setup.scopes.push_back({scope.get("application"), scope.get("module"), scope.get("text")});
  }
  if (setup.scopes.empty() || !setup.scopes.front().application.empty()) {
    throw std::runtime_error{"the header's \"scopes\" do not start with the domain's"};
  }
  for (const Members& source : members.objects("data_sources")) setup.data_sources.push_back(read_source(source));
  return setup;
}

}  // namespace

std::string write_header(const Recording& recording) {
  return json::serialize(
      json::object{{"server_started", microseconds_of(recording.server_started)},
                   {"began", microseconds_of(recording.began)},
                   {"ended", microseconds_of(recording.ended)},
                   {"changed_at", microseconds_of(recording.changed_at)},
                   {"lost", recording.lost},
                   {"earlier_tasks", recording.earlier_tasks},
                   {"left_out", json::value_from(recording.left_out)},
                   {"setup", to_json(recording.setup)},
                   {"data_sources", json::value_from(recording.data_sources)},
                   {"origins", list_of(recording.origins, [](const Origin& origin) { return to_json(origin); })}});
}

Recording read_header(std::string_view text) {
  json::error_code error;
  const json::value root = json::parse(text, error, {}, {.allow_invalid_utf8 = true});
  if (error) throw std::runtime_error{"the header is not JSON: " + error.message()};
  const Members members{root};
  Recording recording{.setup = read_setup(members.object("setup")),
                      .data_sources = members.get<std::vector<std::string>>("data_sources"),
                      .server_started = members.time("server_started"),
                      .began = members.time("began"),
                      .ended = members.time("ended"),
                      .changed_at = members.time("changed_at"),
                      .lost = members.get<std::uint64_t>("lost"),
                      .earlier_tasks = members.get<std::uint64_t>("earlier_tasks"),
                      .left_out = members.get<std::vector<std::string>>("left_out")};
  if (recording.ended < recording.began) throw std::runtime_error{"the period ends before it begins"};
  for (const Members& origin : members.objects("origins")) {
    recording.origins.push_back({origin.get("application"), origin.get("work_manager"), origin.get("component"),
                                 origin.get("request_class"), origin.get("module"), origin.get("dispatch_policy"),
                                 origin.get<bool>("is_declared")});
  }
  return recording;
}

}  // namespace reeve::rehearsal
