#include "server/containers/web/share_key.hpp"

#include <arpa/inet.h>
#include <netinet/in.h>

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "server/containers/web/web_request.hpp"
#include "server/scheduler/key_text.hpp"
#include "server/scheduler/task_record.hpp"

namespace reeve::containers {
namespace {

/// An IPv6 client can choose the last 64 bits of its address freely, so its key is its /64 network.
std::string key_of_address(std::string_view address) {
  std::string key{address};
  in6_addr parsed{};
  if (key.find(':') == std::string::npos || ::inet_pton(AF_INET6, key.c_str(), &parsed) != 1) return key;
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (IN6_IS_ADDR_V4MAPPED(&parsed)) return ::inet_ntop(AF_INET, &parsed.s6_addr[12], text.data(), text.size());
  std::fill_n(&parsed.s6_addr[8], 8, 0);
  return std::string{::inet_ntop(AF_INET6, &parsed, text.data(), text.size())} + "/64";
}

}  // namespace

void set_share_key(WebRequest& request, const threads::Executor& executor) {
  const scheduler::KeySource* source = executor.key_source();
  threads::Task& task = request.task();
  task.can_give_way = source != nullptr;
  task.share_key.clear();  // the authenticator's work manager may have had another
  task.client_hash = scheduler::hash_of_key(key_of_address(request.origin().address));
  if (source == nullptr) return;
  if (source->kind == scheduler::KeySource::Kind::header) {
    task.share_key = scheduler::bounded_key(request.head().header(source->header).value_or(""));
  } else if (source->kind == scheduler::KeySource::Kind::client_address) {
    task.share_key = key_of_address(request.origin().address);
  }
}

}  // namespace reeve::containers
