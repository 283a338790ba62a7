#include "descriptors/weblogic/listener_reader.hpp"

#include <arpa/inet.h>

#include "descriptors/text.hpp"

namespace reeve::descriptors::weblogic {

using xml::Element;

namespace {

constexpr std::uint16_t default_ssl_port = 7002;
constexpr std::uint16_t default_admin_port = 9002;

bool names_loopback(const std::string& address) {
  in_addr parsed{};
  if (inet_pton(AF_INET, address.c_str(), &parsed) == 1) return ntohl(parsed.s_addr) >> 24U == IN_LOOPBACKNET;
  return address == "::1" || address == "localhost";
}

// The built-in groups "everyone" and "users" contain every user, so they are refused here.
void read_admin_group(const Element& element, std::string& group) {
  const auto name = element.nonempty();
  if (!name) return;
  if (name->value == "everyone" || name->value == "users") {
    element.reject("that group takes in every user", "name one that 'reeve user add --group' gives");
  } else {
    group = name->value;
  }
}

}  // namespace

void read_ssl(const Element& element, Server& server) {
  const Element ssl = element.child("ssl");
  const Element plain = element.child("listen-port-enabled");
  const bool has_plain = plain.boolean().value_or(true);
  const bool enabled = ssl.child("enabled").boolean().value_or(false);
  const auto certificate = ssl.child("certificate-file").nonempty();
  const auto key = ssl.child("private-key-file").nonempty();
  if (!has_plain && !(enabled && certificate)) {
    plain.reject("the plain HTTP listener is the only one", "add an enabled <ssl> with a <certificate-file>");
  }
  if (!certificate) {
    if (key) ssl.required("certificate-file");
    if (enabled) {
      element.diagnostics().warning(
          ssl.location(), "<ssl> is unused: it has no <certificate-file>",
          "name PEM files in <certificate-file> and <private-key-file>; Java's key stores are not read");
      ssl.ignore();
    } else {
      ssl.leave_unused();
    }
    return;
  }

  // An unknown element here might ask for client certificates or fewer ciphers, so it is an error.
  ssl.strict().child("name").ignore();
  Ssl& settings = server.ssl.emplace(Ssl{ssl.location(), certificate->value, key.value_or(*certificate).value});
  std::uint16_t port = default_ssl_port;
  ssl.child("listen-port").read(port, 0, 65'535);
  if (!enabled) return;
  if (!has_plain) {
    settings.is_only_listener = true;
    server.listen_port = port;
    return;
  }
  settings.listen_port = port;
  if (port != 0 && port == server.listen_port) {
    element.diagnostics().error(ssl.location(), "<ssl> has the same port as plain HTTP",
                                "change one <listen-port>, or set <listen-port-enabled> to false");
  }
}

void read_administration(const Element& element, Server& server) {
  if (!element) return;
  Administration& admin = server.administration;
  admin.listen_address = element.strict().child("listen-address").text_or(admin.listen_address);
  std::uint16_t port = default_admin_port;
  element.child("listen-port").read(port, 0, 65'535);
  admin.listen_port = port;
  for (const std::string& name : element.texts("host-name")) admin.host_names.push_back(lower_case(name));
  read_admin_group(element.child("administrators-group"), admin.administrators_group);
  read_admin_group(element.child("monitors-group"), admin.monitors_group);
  element.child("shutdown-delay-secs").read(admin.shutdown_delay, 0, 3600);

  const bool is_local = names_loopback(admin.listen_address);
  const Element secure = element.child("ssl-enabled");
  admin.ssl_enabled = secure.boolean().value_or(!is_local);
  if (!is_local && !admin.ssl_enabled) {
    secure.reject("an admin port that is not on loopback needs TLS");
  } else if (admin.ssl_enabled && !server.ssl) {
    element.diagnostics().error(
        element.location(),
        "the admin port on " + quote(admin.listen_address) + " needs TLS, and there is no certificate",
        "give the server an <ssl> with <certificate-file> and <private-key-file>");
  }
}

}  // namespace reeve::descriptors::weblogic
