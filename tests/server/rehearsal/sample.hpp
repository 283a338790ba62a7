// Recordings that are written by hand, so that a test can work out the right figures.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "server/rehearsal/edit.hpp"
#include "server/rehearsal/recording.hpp"

namespace reeve::rehearsal {

using namespace std::chrono_literals;
using scheduler::shortened;
using scheduler::TaskRecord;

/// The application `shop` has the components Page and Job, under the work managers `api` and `jobs` of the domain.
/// They have no limits, but the maximum One and the capacity Two are defined. The data source Db has 4 connections.
struct Sample : Recording {
  static constexpr std::uint32_t page = 0;
  static constexpr std::uint32_t job = 1;

  static std::string tuning(const std::string& content) {
    return "<domain><self-tuning>" + content + "</self-tuning></domain>";
  }

  Sample() {
    setup.cpus = 2;
    setup.scopes = {
        {"", "",
         tuning("<work-manager><name>api</name></work-manager><work-manager><name>jobs</name></work-manager>"
                "<max-threads-constraint><name>One</name><count>1</count></max-threads-constraint>"
                "<capacity><name>Two</name><count>2</count></capacity>")},
        {"shop", "", tuning("")},
        {"shop", "web", tuning("")}};
    setup.data_sources = {{.name = "Db", .jndi_names = {"jdbc/db"}, .max_capacity = 4}};
    data_sources = {"Db"};
    origins = {{"shop", "api", "Page", "", "web", "api", true}, {"shop", "jobs", "Job", "", "web", "jobs", true}};
    began = TimePoint{1h};
    ended = began + 1h;
  }

  /// A task that started at once. The result is valid until the next is added.
  TaskRecord& add(Duration at, Duration blocked, Duration cpu = {}, std::uint32_t origin = page) {
    return tasks.emplace_back(TaskRecord{.arrival = began + at,
                                         .serial = tasks.size() + 1,
                                         .origin = origin,
                                         .run = shortened(blocked + cpu),
                                         .cpu = shortened(cpu),
                                         .blocked = shortened(blocked),
                                         .is_request = origin == page});
  }

  Setup setup_with(const std::vector<std::string>& texts) const {
    std::vector<Edit> edits;
    edits.reserve(texts.size());
    for (const std::string& text : texts) edits.push_back(parse_edit(text));
    Setup changed = setup;
    apply_edits(changed, edits, origins);
    return changed;
  }
};

}  // namespace reeve::rehearsal
