#include "server/resources/cluster/jetstream_timer_store.hpp"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <stdexcept>
#include <string_view>
#include <utility>

#include <boost/json.hpp>
#include <fmt/core.h>
#include <openssl/evp.h>

#include "server/resources/cluster/jetstream.hpp"

namespace reeve::resources {
namespace {

/// For a text without null bytes. OpenSSL decodes padding as such bytes.
std::string text_of_base64(std::string_view base64) {
  std::string text(base64.size() + 1, '\0');
  EVP_DecodeBlock(reinterpret_cast<unsigned char*>(text.data()), reinterpret_cast<const unsigned char*>(base64.data()),
                  static_cast<int>(base64.size()));
  text.resize(text.find('\0'));
  return text;
}

class JetStreamTimerStore final : public TimerStore {
 public:
  JetStreamTimerStore(std::shared_ptr<Cluster> cluster, const std::string& application, const std::string& name)
      : cluster_(std::move(cluster)),
        jetstream_(*cluster_),
        stream_(fmt::format("reeve~{}~timers", nats_token(cluster_->settings().name))),
        subject_(cluster_->subject(fmt::format("timer.{}.{}", nats_token(application), nats_token(name)))) {}

  StoredTimer read() override {
    constexpr int no_such_message = 10037;
    constexpr int no_such_stream = 10059;
    const boost::json::object query{{"last_by_subj", subject_}};
    const auto reply = request({"$JS.API.STREAM.MSG.GET." + stream_, boost::json::serialize(query)},
                               {no_such_message, no_such_stream});
    if (!reply) return {};
    const boost::json::value& message = reply->at("message");
    return {decode_timer_record(text_of_base64(message.at("data").as_string()), "the message on " + subject_),
            message.at("seq").to_number<std::uint64_t>()};
  }

  // The expected sequence alone is not enough. In a replicated stream, nats-server 2.9.10 checks it before the message
  // is replicated, so two members that write at the same moment both succeed. But they give the same message id, and
  // JetStream drops the second as a duplicate. It remembers ids for two minutes, and a writer that is later than that
  // fails the first check.
  bool replace(const StoredTimer& seen, const TimerRecord& wanted) override {
    constexpr int wrong_last_sequence = 10071;
    constexpr int another_write_is_under_way = 10164;
    if (seen.revision == 0) jetstream_.ensure_table(stream_, cluster_->subject("timer.*.*"), Duration::zero());
    const auto reply = request({subject_,
                                encode_timer_record(wanted),
                                {{"Nats-Expected-Last-Subject-Sequence", std::to_string(seen.revision)},
                                 {"Nats-Msg-Id", fmt::format("{} after {}", subject_, seen.revision)}}},
                               {wrong_last_sequence, another_write_is_under_way});
    return reply && !reply->contains("duplicate");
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

  /// Returns nothing for one of the expected errors, and throws for any other.
  std::optional<boost::json::object> request(const NatsMessage& message, std::initializer_list<int> expected) const {
    const NatsReply reply = cluster_->link().request(message, std::chrono::seconds{2});
    if (!reply.is_answer()) {
      throw std::runtime_error{
          "JetStream does not answer: it is not enabled, is electing a leader, or has no majority"};
    }
    boost::json::object answer = boost::json::parse(reply.message.data).as_object();
    const boost::json::value* error = answer.if_contains("error");
    if (error == nullptr) return answer;
    if (std::ranges::count(expected, error->at("err_code").to_number<int>()) > 0) return std::nullopt;
    throw std::runtime_error{"JetStream refused: " + std::string{error->at("description").as_string()}};
  }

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
