// One answer of `reeve why`: a limit that holds something back now, who holds it, and what would lift it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <boost/json/object.hpp>

#include "descriptors/location.hpp"
#include "server/scheduler/status.hpp"

namespace reeve::admin {

/// The remedy in a form that the console turns into a button or a link.
struct RemedyAction {
  std::string verb;  ///< "edit", "resume", "start", "threads" or "why"
  std::string name;
  std::string kind;  ///< for "edit", the element of config.xml
};

struct Answer {
  /// "work-manager", "pool", "queue", "data-source", "application", "resource", "bean", "timer" or "server"
  std::string kind;
  std::string name;
  std::string application;
  descriptors::Location location;
  std::string subject;         ///< says what this answer is about
  std::string limit = "none";  ///< a stable word for what holds the subject back
  std::string constraint;
  std::string reason;  ///< whole sentences
  std::vector<scheduler::Holder> holders;
  std::string unit;  ///< of the holders' counts, if they count a shared resource
  std::string remedy;
  std::optional<RemedyAction> action;

  bool is_clear() const { return limit == "none"; }
};

using Answers = std::vector<Answer>;

inline constexpr std::string_view nothing_holds_it_back = "Nothing holds it back.";

/// Combines the answers about a subject's own limits with `obstacles`, which are the other things that hold it back.
/// If there is an obstacle, no answer says that nothing holds it back, and the answers that name a limit come first.
Answers with_obstacles(Answers own, const Answers& obstacles);

boost::json::object answer_json(const Answer& answer);

}  // namespace reeve::admin
