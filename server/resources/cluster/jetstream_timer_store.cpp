#include "server/resources/cluster/jetstream_timer_store.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "server/resources/cluster/jetstream.hpp"

namespace reeve::resources {
namespace {

class JetStreamTimerStore final : public TimerStore {
 public:
  JetStreamTimerStore(std::shared_ptr<Cluster> cluster, const std::string& application, const std::string& name)
      : cluster_(std::move(cluster)),
        jetstream_(*cluster_),
        stream_(fmt::format("reeve~{}~timers", nats_token(cluster_->settings().name))),
        subject_(cluster_->subject(fmt::format("timer.{}.{}", nats_token(application), nats_token(name)))) {}

  StoredTimer read() override {
    const auto stored = jetstream_.table_value(stream_, subject_);
    if (!stored) return {};
    return {decode_timer_record(stored->bytes, "the message on " + subject_), stored->sequence};
  }

  bool replace(const StoredTimer& seen, const TimerRecord& wanted) override {
    if (seen.revision == 0) jetstream_.ensure_table(stream_, cluster_->subject("timer.*.*"), Duration::zero());
    return jetstream_.replace_in_table(subject_, seen.revision, encode_timer_record(wanted));
  }

  void announce(const std::string& run) override { cluster_->offer(offer_for(run)); }
  void withdraw(const std::string& run) override { cluster_->withdraw(offer_for(run)); }

  bool is_announced(const std::string& run) const override {
    return std::ranges::any_of(
        cluster_->members(), [offer = offer_for(run)](const Member& member) { return member.offers.contains(offer); });
  }

  // At least two heartbeats. A member that has just connected needs them to learn of the others.
  Duration announcement_delay() const override { return cluster_->settings().member_timeout / 2; }

 private:
  static std::string offer_for(const std::string& run) { return "timer " + run; }

  const std::shared_ptr<Cluster> cluster_;
  const JetStream jetstream_;
  const std::string stream_;
  const std::string subject_;
};

}  // namespace

std::shared_ptr<TimerStore> open_jetstream_timer_store(std::shared_ptr<Cluster> cluster, const std::string& application,
                                                       const std::string& name) {
  return std::make_shared<JetStreamTimerStore>(std::move(cluster), application, name);
}

}  // namespace reeve::resources
