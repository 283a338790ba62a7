#include "descriptors/weblogic/cluster_reader.hpp"

#include <charconv>

#include <fmt/format.h>

#include "descriptors/text.hpp"

namespace reeve::descriptors::weblogic {

using xml::Element;

namespace {

// The client would make up a missing host or port, so both are required.
bool is_nats_url(std::string_view url) {
  if (!url.starts_with("nats://") && !url.starts_with("tls://")) return false;
  url.remove_prefix(url.find("//") + 2);
  const std::size_t colon = url.rfind(':');
  if (colon == std::string_view::npos || colon == 0) return false;
  const std::string_view host = url.substr(0, colon);
  const bool bracketed = host.size() > 2 && host.starts_with('[') && host.ends_with(']');
  if (host.find_first_of(bracketed ? "@/, \t\r\n" : "@/, \t\r\n:[]") != std::string_view::npos) return false;
  std::uint16_t port = 0;
  const char* const end = url.data() + url.size();
  const auto [stop, error] = std::from_chars(url.data() + colon + 1, end, port);
  return error == std::errc{} && stop == end && port != 0;
}

void read_nats_url(const Element& element, Cluster& cluster) {
  const auto url = element.text();
  if (!url) return;
  if (is_nats_url(*url)) {
    cluster.urls.push_back(*url);
    cluster.tls = cluster.tls || url->starts_with("tls:");
    return;
  }
  // It may hold a password, so neither it nor its line is shown.
  const Location place = element.location();
  element.diagnostics().error(
      Location{place.file()},
      fmt::format("the <nats-url> on line {} is not nats://HOST:PORT or tls://HOST:PORT", place.line()),
      "give one server in each, and put a user and password in <nats-credentials>");
}

std::filesystem::path cluster_file(const Element& element, const std::filesystem::path& domain_folder) {
  const auto file = element.nonempty();
  return file ? (domain_folder / file->value).lexically_normal() : std::filesystem::path{};
}

void read_nats_credentials(const Element& element, const std::filesystem::path& domain_folder, Cluster& cluster) {
  if (!element) return;
  const Element secret = element.strict().one_of({"password", "password-file", "credentials-file"});
  if (secret.name() == "credentials-file") {
    cluster.credentials_file = cluster_file(secret, domain_folder);
    return;
  }
  cluster.user = element.required("user").nonempty().value_or(Name{}).value;
  if (secret.name() == "password") {
    cluster.password = secret.text_or("");
  } else if (secret) {
    cluster.password_file = cluster_file(secret, domain_folder);
  } else {
    element.diagnostics().error(element.location(),
                                "<nats-credentials> needs <password>, <password-file> or <credentials-file>");
  }
}

void read_nats_tls(const Element& element, const std::filesystem::path& domain_folder, Cluster& cluster) {
  if (!element) return;
  cluster.tls = true;
  cluster.ca_file = cluster_file(element.strict().child("ca-file"), domain_folder);
  cluster.certificate_file = cluster_file(element.child("certificate-file"), domain_folder);
  cluster.key_file = cluster_file(element.child("key-file"), domain_folder);
  if (cluster.certificate_file.empty() != cluster.key_file.empty()) {
    element.diagnostics().error(element.location(), "<nats-tls> takes <certificate-file> and <key-file> together");
  }
}

}  // namespace

std::optional<Cluster> read_cluster(const Element& element, const std::filesystem::path& domain_folder) {
  const std::vector<Element> urls = element.children("nats-url");
  if (urls.empty()) {
    element.diagnostics().note(element.location(),
                               "<cluster> is unused but as a name in <target>: without a <nats-url>, its servers share "
                               "no queues or work");
    return std::nullopt;
  }
  Cluster cluster{.name = element.required("name").nonempty().value_or(Name{}).value, .location = element.location()};
  for (const Element& url : urls) read_nats_url(url, cluster);
  read_nats_credentials(element.child("nats-credentials"), domain_folder, cluster);
  read_nats_tls(element.child("nats-tls"), domain_folder, cluster);
  cluster.replicas = urls.size() >= 3 ? 3 : 1;
  element.child("replicas").read(cluster.replicas, 1, 5);
  element.child("acknowledgement-wait-millis").read(cluster.acknowledgement_wait, 500);
  element.child("member-timeout-millis").read(cluster.member_timeout, 500);
  if (cluster.name.empty()) return std::nullopt;
  return cluster;
}

void check_distributed_destinations(const Domain& domain, Diagnostics& diagnostics) {
  if (domain.targets_applied ? !domain.cluster : domain.clusters.empty()) return;
  for (const Destination& destination : domain.destinations) {
    const std::optional<Name>& name = destination.error_destination;
    const Destination* target = name ? domain.destinations.named(name->value) : nullptr;
    if (target == nullptr || target->distributed == destination.distributed) continue;
    diagnostics.error(name->location,
                      fmt::format("only one of {} and its error destination {} is distributed", quote(destination.name),
                                  quote(target->name)),
                      "in a cluster, make both distributed or neither");
  }
}

}  // namespace reeve::descriptors::weblogic
