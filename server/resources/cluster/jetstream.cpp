#include "server/resources/cluster/jetstream.hpp"

#include <cctz/time_zone.h>

#include <algorithm>
#include <initializer_list>
#include <thread>
#include <utility>

#include <boost/json.hpp>

#include "server/resources/cluster/message_headers.hpp"
#include "server/support/base64.hpp"
#include "server/support/wall_clock.hpp"

namespace reeve::resources {
namespace {

namespace json = boost::json;

constexpr std::chrono::seconds jetstream_timeout{2};
/// Longer than the election of a stream's new leader takes.
constexpr std::chrono::seconds store_timeout{15};
constexpr std::chrono::milliseconds pause_between_stores{100};
constexpr std::size_t most_unanswered_stores = 256;

// Pauses and durability must outlive every member, so they are kept in the descriptions of streams and consumers.
constexpr std::string_view paused_description = "paused";
constexpr std::string_view paused_prefix = "paused: ";
constexpr std::string_view durable_description = "durable subscription ";
constexpr std::string_view non_durable_description = "subscription ";

std::uint64_t number_in(const json::value& reply, std::string_view pointer) {
  boost::system::error_code error;
  const json::value* found = reply.find_pointer(pointer, error);
  return found != nullptr ? found->to_number<std::uint64_t>(error) : 0;
}

std::string text_in(const json::value& reply, std::string_view pointer) {
  boost::system::error_code error;
  const json::value* found = reply.find_pointer(pointer, error);
  return found != nullptr && found->is_string() ? std::string{found->get_string()} : std::string{};
}

/// Empty if the text there is not base64.
std::string bytes_in(const json::value& reply, std::string_view pointer) {
  return decode_base64(text_in(reply, pointer)).value_or("");
}

/// Throws if the reply is an error, unless that has one of the expected codes. The result is then empty.
std::optional<json::value> parse_api_reply(const NatsMessage& message,
                                           std::initializer_list<std::uint64_t> expected = {}) {
  boost::system::error_code error;
  json::value reply = json::parse(message.data, error);
  if (!reply.is_object()) throw MessagingError{MessagingError::Cause::store_failed, "the answer is not JetStream's"};
  if (!reply.get_object().contains("error")) return reply;
  if (std::ranges::count(expected, number_in(reply, "/error/err_code")) > 0) return std::nullopt;
  throw MessagingError{
      number_in(reply, "/error/code") == 503 ? MessagingError::Cause::unavailable : MessagingError::Cause::store_failed,
      "JetStream refused: " + text_in(reply, "/error/description")};
}

/// An absent stream, consumer or message gives an empty result.
std::optional<json::value> parse_reply_if_found(const NatsMessage& message) {
  constexpr std::uint64_t no_such_consumer = 10014;
  constexpr std::uint64_t no_such_message = 10037;
  constexpr std::uint64_t no_such_stream = 10059;
  return parse_api_reply(message, {no_such_consumer, no_such_message, no_such_stream});
}

bool says_paused(std::string_view description) {
  return description == paused_description || description.starts_with(paused_prefix);
}

/// Keeps what an operator has written in a stream's description.
std::string description_with(std::string_view description, bool paused) {
  if (says_paused(description)) description.remove_prefix(std::min(description.size(), paused_prefix.size()));
  if (!paused) return std::string{description};
  return description.empty() ? std::string{paused_description} : fmt::format("{}{}", paused_prefix, description);
}

StreamInfo stream_info_in(const json::value& info) {
  return {number_in(info, "/state/messages"),
          number_in(info, "/state/bytes"),
          says_paused(text_in(info, "/config/description")),
          static_cast<int>(number_in(info, "/config/num_replicas")),
          number_in(info, "/state/last_seq"),
          number_in(info, "/state/consumer_count"),
          number_in(info, "/state/first_seq")};
}

/// A consumer that someone else has made counts as a durable subscription.
ConsumerInfo consumer_info_in(const json::value& info) {
  ConsumerInfo state{text_in(info, "/name"),
                     true,
                     number_in(info, "/num_pending"),
                     number_in(info, "/num_ack_pending"),
                     Duration{static_cast<Duration::rep>(number_in(info, "/config/ack_wait"))},
                     number_in(info, "/delivered/stream_seq")};
  const std::string description = text_in(info, "/config/description");
  for (const std::string_view prefix : {durable_description, non_durable_description}) {
    if (!description.starts_with(prefix)) continue;
    state.subscription = description.substr(prefix.size());
    state.durable = prefix == durable_description;
  }
  return state;
}

/// A message has the same id and key whether it is pulled or fetched.
StreamMessage read_stream_message(NatsMessage encoded, const AckSubject& origin) {
  MessageMarks marks = marks_of(encoded);
  Message message = from_nats_message(std::move(encoded));
  message.delivery_count = origin.deliveries;
  if (message.id.empty()) message.id = fmt::format("ID:{}-{}", origin.time, origin.sequence);
  return {std::move(message), std::move(marks),
          fmt::format("{}.{}.{}.{}", origin.stream, origin.consumer, origin.sequence, origin.time)};
}

/// Takes a time as JetStream writes it, such as "2026-01-31T12:00:00.25Z". Zero for any other text.
std::int64_t nanoseconds_since_1970(const std::string& text) {
  if (text < "1970" || text >= "2201") return 0;  // a much later time would not fit
  WallTime time;
  return cctz::parse("%E4Y-%m-%dT%H:%M:%E*S%Ez", text, cctz::utc_time_zone(), &time) ? to_stored(time) : 0;
}

FetchedMessage read_fetched(const StreamAddress& queue, const json::value& reply) {
  NatsMessage encoded{.data = bytes_in(reply, "/message/data")};
  read_nats_headers(bytes_in(reply, "/message/hdrs"), encoded);
  const std::uint64_t sequence = number_in(reply, "/message/seq");
  return {read_stream_message(std::move(encoded),
                              {.stream = queue.stream,
                               .consumer = JetStream::consumer_name(""),
                               .sequence = std::to_string(sequence),
                               .time = std::to_string(nanoseconds_since_1970(text_in(reply, "/message/time")))}),
          sequence};
}

/// JetStream has several ways to say so, and one of them has the code of any failure to delete.
bool says_message_is_gone(const NatsMessage& reply) {
  constexpr std::uint64_t no_such_sequence = 10043;
  boost::system::error_code error;
  const json::value parsed = json::parse(reply.data, error);
  const std::string description = text_in(parsed, "/error/description");
  return number_in(parsed, "/error/err_code") == no_such_sequence || description == "no message found" ||
         description == "stream store EOF";
}

PulledMessage read_pulled(NatsMessage encoded) {
  const std::string ack_subject = encoded.reply;
  const auto ack = read_ack_subject(ack_subject);
  if (!ack) throw MessagingError{MessagingError::Cause::store_failed, "JetStream gave a receipt of an unknown form"};
  return {read_stream_message(std::move(encoded), *ack), ack_subject, ack->pending};
}

}  // namespace

StreamAddress JetStream::address_of(const DestinationSettings& destination) const {
  const char* kind = destination.kind == DestinationKind::queue ? "queue" : "topic";
  const std::string token = nats_token(destination.name);
  return {fmt::format("reeve~{}~{}~{}", nats_token(cluster_.settings().name), kind, token),
          cluster_.subject(fmt::format("{}.{}", kind, token)), destination.kind};
}

std::string JetStream::consumer_name(const std::string& subscription) {
  return subscription.empty() ? "members" : nats_token(subscription);
}

NatsMessage JetStream::request(std::string subject, std::string text) const {
  return answer_in(cluster_.link().request({std::move(subject), std::move(text)}, jetstream_timeout));
}

NatsMessage JetStream::answer_in(NatsReply reply) const {
  if (reply.is_answer()) return std::move(reply.message);
  if (!cluster_.link().status().connected) throw cluster_.link().unavailable();
  throw MessagingError{MessagingError::Cause::unavailable,
                       "JetStream does not answer: it is not enabled, is electing a leader, or has no majority"};
}

std::optional<StreamInfo> JetStream::stream_info(const StreamAddress& address) const {
  const auto info = parse_reply_if_found(request("$JS.API.STREAM.INFO." + address.stream, ""));
  return info ? std::optional{stream_info_in(*info)} : std::nullopt;
}

// Quotas are not set as limits of the stream. Lowering such a limit would discard messages, and it would also refuse
// dead letters.
StreamInfo JetStream::create_stream(const StreamAddress& address) const {
  const json::object config{{"name", address.stream},
                            {"subjects", json::array(1, json::value(address.subject))},
                            {"retention", address.kind == DestinationKind::queue ? "workqueue" : "interest"},
                            {"storage", "file"},
                            {"num_replicas", cluster_.settings().replicas}};
  return stream_info_in(*parse_api_reply(request("$JS.API.STREAM.CREATE." + address.stream, json::serialize(config))));
}

// An update replaces the whole configuration, so the present one is read first. It may hold an operator's limits.
StreamInfo JetStream::update_stream(const StreamAddress& address, const StreamChange& change) const {
  const json::value info = *parse_api_reply(request("$JS.API.STREAM.INFO." + address.stream, ""));
  const json::value* present = info.get_object().if_contains("config");
  if (present == nullptr || !present->is_object()) {
    throw MessagingError{MessagingError::Cause::store_failed, "JetStream did not give the stream's configuration"};
  }
  json::object config = present->get_object();
  if (change.replicas) config["num_replicas"] = *change.replicas;
  if (change.paused) config["description"] = description_with(text_in(info, "/config/description"), *change.paused);
  return stream_info_in(*parse_api_reply(request("$JS.API.STREAM.UPDATE." + address.stream, json::serialize(config))));
}

std::vector<std::string> JetStream::consumer_names(const StreamAddress& address) const {
  std::vector<std::string> names;
  for (;;) {
    const json::value page = *parse_api_reply(
        request("$JS.API.CONSUMER.NAMES." + address.stream, fmt::format(R"({{"offset":{}}})", names.size())));
    const json::value* listed = page.get_object().if_contains("consumers");
    if (listed == nullptr || !listed->is_array() || listed->get_array().empty()) return names;
    for (const json::value& name : listed->get_array()) names.push_back(text_in(name, ""));
    if (names.size() >= number_in(page, "/total")) return names;
  }
}

std::optional<ConsumerInfo> JetStream::consumer_info(const StreamAddress& address, const std::string& consumer) const {
  const auto info =
      parse_reply_if_found(request(fmt::format("$JS.API.CONSUMER.INFO.{}.{}", address.stream, consumer), ""));
  return info ? std::optional{consumer_info_in(*info)} : std::nullopt;
}

ConsumerInfo JetStream::put_consumer(const StreamAddress& address, const std::string& subscription,
                                     bool durable) const {
  const std::string name = consumer_name(subscription);
  // max_ack_pending is unlimited. Delayed messages count as unacknowledged, so with a limit they would block the rest.
  const json::object config{
      {"durable_name", name},
      {"description", std::string{durable ? durable_description : non_durable_description} + subscription},
      {"deliver_policy", address.kind == DestinationKind::queue ? "all" : "new"},
      {"ack_policy", "explicit"},
      {"ack_wait", cluster_.settings().acknowledgement_wait.count()},
      {"max_ack_pending", -1}};
  const json::object body{{"stream_name", address.stream}, {"config", config}};
  return consumer_info_in(*parse_api_reply(
      request(fmt::format("$JS.API.CONSUMER.DURABLE.CREATE.{}.{}", address.stream, name), json::serialize(body))));
}

void JetStream::delete_consumer(const StreamAddress& address, const std::string& consumer) const {
  parse_reply_if_found(request(fmt::format("$JS.API.CONSUMER.DELETE.{}.{}", address.stream, consumer), ""));
}

void JetStream::store(std::vector<NatsMessage> messages) const {
  bool in_doubt = false;
  const auto failure = [&in_doubt](const MessagingError& error) {
    return in_doubt ? MessagingError{error.cause(), fmt::format("{}; {}", error.what(), send_in_doubt)} : error;
  };
  TimePoint deadline = Clock::now() + store_timeout;
  for (std::span<NatsMessage> rest = messages; !rest.empty();) {
    const auto round = rest.first(std::min(rest.size(), most_unanswered_stores));
    std::vector<NatsReply> replies(round.size());
    try {
      replies = cluster_.link().request_all(round, jetstream_timeout);
    } catch (const MessagingError& error) {
      if (!in_doubt || Clock::now() >= deadline) throw failure(error);
    }

    std::optional<MessagingError> refusal;
    std::size_t stored = round.size();  // unanswered messages are moved, in order, to this index and beyond
    for (std::size_t i = round.size(); i-- > 0;) {
      try {
        if (replies[i].is_answer()) parse_api_reply(replies[i].message);
        in_doubt = in_doubt || replies[i].kind != NatsReply::Kind::nobody_listens;
      } catch (const MessagingError& error) {
        refusal = error;
      }
      if (!replies[i].is_answer() && --stored != i) round[stored] = std::move(round[i]);
    }
    if (refusal) throw failure(*refusal);
    rest = rest.subspan(stored);
    if (stored != 0) {
      deadline = Clock::now() + store_timeout;
    } else if (Clock::now() < deadline) {
      std::this_thread::sleep_for(pause_between_stores);
    } else {
      throw failure({MessagingError::Cause::unavailable, fmt::format("JetStream has not taken a message for {} in {} s",
                                                                     rest.front().subject, store_timeout.count())});
    }
  }
}

// The pull expires after 25 ms. With no_wait alone, nats-server 2.9 may never answer one of several pulls that compete
// for the last message.
std::optional<PulledMessage> JetStream::pull(const StreamAddress& address, const std::string& consumer) const {
  NatsMessage reply = request(fmt::format("{}{}.{}", pull_subject_prefix, address.stream, consumer),
                              R"({"batch":1,"no_wait":true,"expires":25000000})");
  if (reply.reply.empty()) return std::nullopt;  // a status: no message is free now
  return read_pulled(std::move(reply));
}

void JetStream::acknowledge(const std::string& ack_subject) const { request(ack_subject, "+ACK"); }

void JetStream::reject(const std::string& ack_subject, Duration delay) const {
  request(ack_subject, delay > Duration::zero() ? fmt::format(R"(-NAK {{"delay":{}}})", delay.count()) : "-NAK");
}

void JetStream::mark_in_progress(const std::string& ack_subject) const {
  cluster_.link().publish({ack_subject, "+WPI"});
}

std::vector<FetchedMessage> JetStream::fetch(const StreamAddress& queue, std::uint64_t first,
                                             std::uint64_t count) const {
  const std::string subject = "$JS.API.STREAM.MSG.GET." + queue.stream;
  std::vector<NatsMessage> requests;
  requests.reserve(count);
  for (std::uint64_t i = 0; i < count; ++i) requests.push_back({subject, fmt::format(R"({{"seq":{}}})", first + i)});
  std::vector<FetchedMessage> fetched;
  const auto keep = [&](const NatsMessage& reply) {
    if (const auto found = parse_reply_if_found(reply)) fetched.push_back(read_fetched(queue, *found));
  };
  for (NatsReply& reply : cluster_.link().request_all(requests, jetstream_timeout)) keep(answer_in(std::move(reply)));
  if (fetched.empty()) keep(request(subject, fmt::format(R"({{"seq":{},"next_by_subj":">"}})", first + count)));
  return fetched;
}

std::uint64_t JetStream::erase(const StreamAddress& queue, const std::vector<std::uint64_t>& sequences) const {
  if (sequences.empty()) return 0;
  std::vector<NatsMessage> requests;
  requests.reserve(sequences.size());
  for (const std::uint64_t sequence : sequences) {
    // Without no_erase, JetStream overwrites each message on disk.
    requests.push_back(
        {"$JS.API.STREAM.MSG.DELETE." + queue.stream, fmt::format(R"({{"seq":{},"no_erase":true}})", sequence)});
  }
  std::uint64_t erased = 0;
  for (NatsReply& reply : cluster_.link().request_all(requests, jetstream_timeout)) {
    const NatsMessage answer = answer_in(std::move(reply));
    if (!says_message_is_gone(answer) && parse_api_reply(answer)) ++erased;
  }
  return erased;
}

std::uint64_t JetStream::erase_up_to(const StreamAddress& queue, std::uint64_t last) const {
  if (last == 0) return 0;  // JetStream treats "seq":1 as no bound, and would purge everything
  const std::string bound = fmt::format(R"({{"seq":{}}})", last + 1);
  return number_in(*parse_api_reply(request("$JS.API.STREAM.PURGE." + queue.stream, bound)), "/purged");
}

void JetStream::ensure_table(const std::string& stream, const std::string& subjects, Duration lifetime) const {
  if (stream_info({stream})) return;
  const json::object config{{"name", stream},
                            {"subjects", json::array(1, json::value(subjects))},
                            {"max_msgs_per_subject", 1},
                            {"max_age", lifetime.count()},
                            {"storage", "file"},
                            {"num_replicas", cluster_.settings().replicas}};
  parse_api_reply(request("$JS.API.STREAM.CREATE." + stream, json::serialize(config)));
}

std::optional<TableValue> JetStream::table_value(const std::string& stream, const std::string& subject) const {
  const json::object query{{"last_by_subj", subject}};
  const auto reply = parse_reply_if_found(request("$JS.API.STREAM.MSG.GET." + stream, json::serialize(query)));
  if (!reply) return std::nullopt;
  return TableValue{bytes_in(*reply, "/message/data"), number_in(*reply, "/message/seq")};
}

// The expected sequence alone is not enough. In a replicated stream, nats-server 2.9.10 checks it before the message
// is replicated, so two members that write at the same moment both succeed. But they give the same message id, and
// JetStream drops the second as a duplicate. It remembers ids for two minutes, and a writer that is later than that
// fails the first check.
bool JetStream::replace_in_table(const std::string& subject, std::uint64_t sequence, std::string bytes) const {
  constexpr std::uint64_t wrong_last_sequence = 10071;
  constexpr std::uint64_t another_write_is_under_way = 10164;
  const NatsMessage message{subject,
                            std::move(bytes),
                            {{"Nats-Expected-Last-Subject-Sequence", std::to_string(sequence)},
                             {"Nats-Msg-Id", fmt::format("{} after {}", subject, sequence)}}};
  const auto reply = parse_api_reply(answer_in(cluster_.link().request(message, jetstream_timeout)),
                                     {wrong_last_sequence, another_write_is_under_way});
  return reply && !reply->as_object().contains("duplicate");
}

void JetStream::erase_from_table(const std::string& stream, const std::string& subject) const {
  const json::object query{{"filter", subject}};
  parse_reply_if_found(request("$JS.API.STREAM.PURGE." + stream, json::serialize(query)));
}

}  // namespace reeve::resources
