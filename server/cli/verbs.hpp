// Every verb, by subject.
#pragma once

#include <vector>

#include "server/cli/command.hpp"

namespace reeve::cli {

std::vector<Verb> project_verbs();
std::vector<Verb> run_verbs();
std::vector<Verb> server_verbs();
std::vector<Verb> inspection_verbs();
std::vector<Verb> application_verbs();
std::vector<Verb> status_verbs();
std::vector<Verb> watching_verbs();
std::vector<Verb> log_verbs();
std::vector<Verb> config_verbs();
std::vector<Verb> rehearsal_verbs();
std::vector<Verb> queue_verbs();
std::vector<Verb> timer_verbs();
std::vector<Verb> user_verbs();

/// In the order of the help.
inline const std::vector<Verb>& verbs() {
  static const std::vector<Verb> all = [] {
    std::vector<Verb> list;
    for (const auto& subject : {project_verbs(), run_verbs(), server_verbs(), inspection_verbs(), application_verbs(),
                                status_verbs(), watching_verbs(), log_verbs(), config_verbs(), rehearsal_verbs(),
                                queue_verbs(), timer_verbs(), user_verbs()}) {
      list.insert(list.end(), subject.begin(), subject.end());
    }
    return list;
  }();
  return all;
}

/// Parts of `status` that other verbs show too.
std::string show_applications(const json::object& reply);
std::string show_queues(const json::object& reply);

/// "http://ADDRESS:PORT", from a reply that has both.
std::string server_url(const json::object& reply);

inline constexpr double longest_timeout = 86'400;

/// A line for each application that says which process it runs in.
std::string show_processes(const json::array& applications);

}  // namespace reeve::cli
