#include "server/resources/timers/timer_record.hpp"

#include <cstdint>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <fmt/core.h>

namespace reeve::resources {
namespace {

namespace json = boost::json;

constexpr std::int64_t record_format = 1;

json::value time_json(std::optional<WallTime> time) { return time ? json::value(to_stored(*time)) : json::value(); }

std::optional<WallTime> time_in(const json::value& value) {
  if (value.is_null()) return std::nullopt;
  if (value.as_int64() < 0) throw std::out_of_range{"a time before 1970"};
  return from_stored(value.as_int64());
}

}  // namespace

std::string encode_timer_record(const TimerRecord& record) {
  return json::serialize(json::object{{"format", record_format},
                                      {"schedule", record.schedule},
                                      {"covered_until", to_stored(record.covered_until)},
                                      {"due", time_json(record.due)},
                                      {"began", time_json(record.began)},
                                      {"server", record.server},
                                      {"run", record.run},
                                      {"failed", time_json(record.failed)},
                                      {"failure", record.failure}});
}

TimerRecord decode_timer_record(std::string_view text, std::string_view place) {
  std::int64_t format = 0;
  try {
    const json::value stored = json::parse(text);
    format = stored.at("format").as_int64();
    if (format == record_format) {
      return {.schedule = std::string{stored.at("schedule").as_string()},
              .covered_until = time_in(stored.at("covered_until")).value_or(WallTime{}),
              .due = time_in(stored.at("due")),
              .began = time_in(stored.at("began")),
              .server = std::string{stored.at("server").as_string()},
              .run = std::string{stored.at("run").as_string()},
              .failed = time_in(stored.at("failed")),
              .failure = std::string{stored.at("failure").as_string()}};
    }
  } catch (const std::exception&) {
    format = 0;
  }
  if (format > record_format) {
    throw NewerTimerRecord{
        fmt::format("{} is a timer's record of format {}, written by a newer Reeve; this one reads format {}", place,
                    format, record_format)};
  }
  throw std::runtime_error{fmt::format("{} is damaged: delete it, and the timer starts afresh", place)};
}

}  // namespace reeve::resources
