#include "server/resources/messaging/queue_walk.hpp"

#include <cstdint>
#include <exception>
#include <limits>
#include <optional>
#include <vector>

namespace reeve::resources {
namespace {

using Place = MessageTables::Place;

/// How far a walk has come. Each transaction works on a copy, which is kept only if it is committed.
struct WalkProgress {
  Selection selection;
  std::optional<Place> after = Place{};  ///< empty at the end of the queue
  Removal removal;
  std::vector<BrowsedMessage> found;
  std::exception_ptr refusal;
};

}  // namespace

void QueueWalk::browse(Selection& selection, Listing& listing) {
  commit_([this] { transaction_.make_due_ready(queue_, clock_()); });
  for (std::optional<Place> after = Place{}; after && !selection.has_found_every_id();) {
    WalkProgress next;
    commit_([&, from = *after] {
      next = {selection, std::nullopt};
      for (const MessageTables::Entry& entry : tables_.batch_after(queue_->id, from)) {
        if (listing.messages.size() + next.found.size() > listing.limit) break;
        if (next.selection.take(entry.id)) next.found.push_back(tables_.read(queue_->id, entry.place));
        next.after = entry.place;
      }
    });
    selection = std::move(next.selection);
    after = next.after;
    for (BrowsedMessage& each : next.found) {
      if (!listing.add(std::move(each))) return;
    }
  }
}

// Messages that arrive meanwhile are left. Otherwise the walk would never end if the moved ones failed and came back.
// A delayed message that becomes ready may jump behind the walk, so it is repeated until it finds nothing.
void QueueWalk::remove(Selection& selection, const Disposal& disposal, Removal& removal) {
  std::int64_t newest = 0;
  const WallTime began = clock_();
  commit_([&] { newest = tables_.last_sequence(); });
  // Delayed messages that are due first take the places in which a consumer would get them.
  for (bool has_found = true; has_found;) commit_([&] { has_found = transaction_.make_due_ready(queue_, began); });
  for (;;) {
    const std::uint64_t before = removal.removed;
    if (selection.is_all()) removal.in_flight = 0;
    remove_once(newest, selection, disposal, removal);
    if (removal.removed == before || !selection.is_all()) return;
  }
}

void QueueWalk::remove_once(std::int64_t newest, Selection& selection, const Disposal& disposal, Removal& removal) {
  for (std::optional<Place> after = Place{}; after && !selection.has_found_every_id();) {
    WalkProgress next;
    commit_([&, from = *after] {
      next = {selection, std::nullopt, removal};
      const WallTime now = clock_();
      try {
        for (const MessageTables::Entry& entry : tables_.batch_after(queue_->id, from)) {
          next.after = entry.place;
          if (entry.place.sequence > newest) {
            next.after = Place{entry.place.due, std::numeric_limits<std::int64_t>::max()};  // the rest are newer too
          } else if (!next.selection.take(entry.id)) {
            continue;
          } else if (entry.place.state() == MessageState::in_flight) {
            ++next.removal.in_flight;
          } else {
            transaction_.dispose_of(queue_, entry, disposal, now);
            ++next.removal.removed;
          }
        }
      } catch (const MessagingError&) {
        next.refusal = std::current_exception();  // the messages before it are committed
      }
    });
    selection = std::move(next.selection);
    after = next.after;
    removal = next.removal;
    if (next.refusal) std::rethrow_exception(next.refusal);
  }
}

}  // namespace reeve::resources
