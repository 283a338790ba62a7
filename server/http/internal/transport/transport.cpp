#include "server/http/internal/transport/transport.hpp"

#include <algorithm>
#include <new>
#include <utility>

namespace reeve::http {
namespace {

constexpr int blocks_in_one_flush = 16;

/// Copies `pieces`, without their first `skip` bytes.
BlockQueue copy_to_blocks(const Pieces& pieces, std::size_t skip) {
  BlockQueue blocks;
  for (const std::string_view piece : pieces) {
    const std::size_t skipped = std::min(skip, piece.size());
    blocks.append(piece.substr(skipped));
    skip -= skipped;
  }
  return blocks;
}

}  // namespace

Transport::Transport(UniqueFd fd, Peer peer, const Certificate* certificate, bool offers_http2)
    : socket_(std::move(fd)),
      peer_(std::move(peer)),
      tls_(certificate != nullptr ? std::make_unique<TlsSession>(*certificate, offers_http2) : nullptr) {}

Socket::Input Transport::receive(std::string& into) {
  const Socket::Input input = socket_.receive(tls_ ? tls_->arrived() : into);
  return tls_ && input == Socket::Input::data ? tls_->decrypt(into) : input;
}

Transport::Output Transport::send(const Pieces& pieces, More more) noexcept {
  try {
    if (!tls_) return send_raw(pieces, more);
    std::string records;
    return tls_->encrypt(pieces, records) ? send_raw({records}, more) : Output::broken;
  } catch (const std::bad_alloc&) {
    return Output::broken;
  }
}

Transport::Output Transport::send_tls_output() { return tls_ ? send_raw({tls_->take_output()}) : Output::done; }

Transport::Output Transport::send_raw(const Pieces& pieces, More more) {
  const bool has_unsent = unsent() > 0;
  const std::optional<std::size_t> sent = has_unsent ? 0 : socket_.send(pieces, more);
  if (!sent) return Output::broken;

  BlockQueue blocks = copy_to_blocks(pieces, *sent);
  if (blocks.empty()) return Output::done;

  const Lock lock{mutex_};
  if (is_reset_) return Output::broken;
  const bool is_first = unsent_.empty();
  if (is_first) waiting_since_ = Clock::now();
  unsent_.splice(blocks);
  unsent_size_ = unsent_.size();
  return is_first ? Output::needs_flush : Output::done;
}

Transport::Output Transport::flush(TimePoint now) {
  const Lock lock{mutex_};
  for (int blocks = 0; !unsent_.empty(); ++blocks) {
    if (blocks == blocks_in_one_flush) return Output::needs_flush;
    const std::string_view block = unsent_.front();
    const std::optional<std::size_t> sent = socket_.send({block});
    if (!sent) return Output::broken;
    waiting_since_ = std::min(now, waiting_since_ + static_cast<Duration::rep>(*sent) * time_for_a_byte);
    unsent_.consume(*sent);
    unsent_size_ = unsent_.size();
    if (*sent < block.size()) break;
  }
  return Output::done;
}

TimePoint Transport::waiting_since() const {
  const Lock lock{mutex_};
  return waiting_since_;
}

// If the socket has no room even for TLS's closing notice, the client sees a bare end.
void Transport::end_output() {
  if (std::exchange(has_ended_output_, true)) return;
  if (tls_) socket_.send({tls_->take_closing_output()});
  socket_.end_output();
}

void Transport::reset() {
  socket_.push();  // a whole earlier reply may be waiting there
  socket_.reset();
  const Lock lock{mutex_};
  is_reset_ = true;
  unsent_ = {};
  unsent_size_ = 0;
}

}  // namespace reeve::http
