#include "server/http/budget.hpp"

#include <algorithm>
#include <string>

namespace reeve::http {
namespace {

constexpr std::array all_resources{Resource::connections, Resource::request_bodies, Resource::unsent_replies};

constexpr std::size_t index_of(Resource resource) { return static_cast<std::size_t>(resource); }

accounts::Description description_of(Resource resource, std::string unit, std::string setting) {
  return {.name = std::string{name_of(resource)}, .unit = std::move(unit), .setting = std::move(setting)};
}

std::size_t counted_part(std::uint64_t size) { return size - std::min<std::uint64_t>(size, Charge::uncounted_bytes); }

}  // namespace

Budget::Budget(const Totals& totals, Logger log)
    : log_(std::move(log)),
      resources_{{{description_of(Resource::connections, "connections", "max-connections"), totals.connections},
                  {description_of(Resource::request_bodies, "bytes", "max-post-memory"), totals.request_bodies},
                  {description_of(Resource::unsent_replies, "bytes", "max-reply-memory"), totals.unsent_replies}}} {}

void Budget::set_totals(const Totals& totals) {
  const Lock lock{mutex_};
  resources_[index_of(Resource::connections)].set_total(totals.connections);
  resources_[index_of(Resource::request_bodies)].set_total(totals.request_bodies);
  resources_[index_of(Resource::unsent_replies)].set_total(totals.unsent_replies);
}

std::shared_ptr<Accounts> Budget::open(const accounts::Owner& owner) {
  return std::make_shared<Accounts>(shared_from_this(), owner);
}

std::vector<accounts::Statement> Budget::statements() const {
  const Lock lock{mutex_};
  return {resources_[0].statement(), resources_[1].statement(), resources_[2].statement()};
}

void Budget::warn_of_refusal(Resource resource, const accounts::Owner& owner) {
  if (!warnings_.at(index_of(resource)).allows(Clock::now())) return;
  constexpr std::array<std::string_view, resource_count> refused{"connections", "large request bodies",
                                                                 "large replies"};
  const accounts::Statement statement = statements().at(index_of(resource));
  log_.warn("refusing {} for {}: it has its share of the limit of {} {} ({})", refused.at(index_of(resource)),
            owner.application, statement.total, statement.resource.unit, statement.resource.setting);
}

Accounts::Accounts(std::shared_ptr<Budget> budget, const accounts::Owner& owner) : budget_(std::move(budget)) {
  const Lock lock{budget_->mutex_};
  decltype(accounts_) opened;  // if one cannot be opened, the others are closed under the lock
  for (const Resource resource : all_resources) {
    opened.at(index_of(resource)) = std::make_unique<Account>(budget_->resources_.at(index_of(resource)), owner);
  }
  accounts_ = std::move(opened);
}

Accounts::~Accounts() {
  const Lock lock{budget_->mutex_};
  accounts_ = {};
}

void Accounts::give_up_floors() {
  const Lock lock{budget_->mutex_};
  for (const auto& account : accounts_) account->give_up_floor();
}

std::optional<Resource> Charge::open(std::shared_ptr<Accounts> accounts, std::uint64_t declared_size) {
  if (accounts_) {
    move_to(std::move(accounts), Stage::waiting);
    return taken_back();
  }
  accounts_ = std::move(accounts);
  const std::optional<Resource> lacking = try_open(declared_size);
  is_refused_ = lacking.has_value();
  if (lacking) accounts_->budget_->warn_of_refusal(*lacking, accounts_->of(*lacking).owner());
  return lacking;
}

std::optional<Resource> Charge::try_open(std::uint64_t declared_size) {
  const Lock lock{accounts_->budget_->mutex_};
  if (!make_room(Resource::connections, 1)) {
    accounts_->of(Resource::connections).count_refusal();
    return Resource::connections;
  }

  // Nothing is taken for the body until it arrives, or a client could hold memory without sending anything.
  Accounts::Account& bodies = accounts_->of(Resource::request_bodies);
  const std::size_t body = counted_part(declared_size);
  if (body > 0 && bodies.used() > 0 && !bodies.may_take(body) &&
      larger_borrower(Resource::request_bodies, body) == nullptr) {
    bodies.count_refusal(body);
    return Resource::request_bodies;
  }
  set_amount(Resource::connections, 1);
  return std::nullopt;
}

// The amounts were granted once, so they are not asked for again.
void Charge::move_to(std::shared_ptr<Accounts> accounts, Stage stage) {
  if (accounts == accounts_) return;
  const Lock lock{accounts_->budget_->mutex_};
  std::array<std::size_t, resource_count> amounts{};
  for (const Resource resource : all_resources)
    amounts.at(index_of(resource)) = holdings_.at(index_of(resource)).amount;
  return_all();
  accounts_.swap(accounts);  // the old accounts are released after the lock
  for (const Resource resource : all_resources) set_amount(resource, amounts.at(index_of(resource)));
  if (!taken_back()) stage_ = stage;
}

std::optional<Resource> Charge::move_started(std::shared_ptr<Accounts> accounts) {
  if (accounts_) {
    move_to(std::move(accounts), Stage::started);
    return taken_back();
  }
  start();
  return open(std::move(accounts), 0);
}

void Charge::transfer_from(Charge& other) {
  if (!other.accounts_) return;
  {
    const Lock lock{other.accounts_->budget_->mutex_};
    const std::size_t connections = other.holdings_[index_of(Resource::connections)].amount;
    other.return_all();
    accounts_ = other.accounts_;
    needed_ = other.needed_.load();
    stage_ = other.taken_back() ? Stage::taken_back : Stage::started;
    set_amount(Resource::connections, connections);
  }
  other.close();
}

bool Charge::hold_bytes(Resource resource, std::size_t size) {
  const std::size_t wanted = counted_part(size);
  if (!accounts_ || wanted == 0) {
    shrink(resource, size);
    return true;
  }
  may_hold_bytes_.at(index_of(resource)) = true;
  if (try_hold_bytes(resource, wanted)) return true;
  accounts_->budget_->warn_of_refusal(resource, accounts_->of(resource).owner());
  return false;
}

bool Charge::try_hold_bytes(Resource resource, std::size_t wanted) {
  const Lock lock{accounts_->budget_->mutex_};
  if (taken_back()) return false;
  const std::size_t held = holdings_.at(index_of(resource)).amount;
  if (wanted <= held || make_room(resource, wanted - held)) {
    set_amount(resource, wanted);
    return true;
  }

  // One body or reply may be larger than its account can hold, or the total would also limit the size of each. It must
  // be the account's only one, and hold half of the total, so there is at most one like it.
  const Accounts::Account& account = accounts_->of(resource);
  const std::size_t most = held + account.available();
  if (account.used() > held || most <= accounts_->budget_->resources_.at(index_of(resource)).total() / 2) {
    accounts_->of(resource).count_refusal(wanted);  // not only the last piece, since it now gives back what it held
    return false;
  }
  set_amount(resource, most);
  return true;
}

void Charge::shrink(Resource resource, std::size_t size) {
  bool& may_hold = may_hold_bytes_.at(index_of(resource));
  if (!may_hold) return;
  may_hold = counted_part(size) > 0;
  const Lock lock{accounts_->budget_->mutex_};
  set_amount(resource, std::min(counted_part(size), holdings_.at(index_of(resource)).amount));
}

accounts::Account* Charge::larger_borrower(Resource resource, std::size_t amount) const {
  return accounts_->of(resource).larger_borrower(amount, [](const accounts::Account& other) {
    return !static_cast<const Accounts::Account&>(other).holdings.empty();
  });
}

// The newest request gives way, since its client has waited least. The oldest reply does, since its client is slowest.
bool Charge::make_room(Resource resource, std::size_t amount) {
  while (!accounts_->of(resource).may_take(amount)) {
    auto* larger = static_cast<Accounts::Account*>(larger_borrower(resource, amount));
    if (larger == nullptr) return false;
    Holding& victim = resource == Resource::unsent_replies ? larger->holdings.front() : larger->holdings.back();
    const std::size_t given_back = victim.amount;
    victim.unlink();
    if (victim.charge->take_back(resource)) larger->count_refusal(given_back);
  }
  return true;
}

bool Charge::take_back(Resource resource) {
  needed_ = resource;
  Stage expected = resource == Resource::unsent_replies ? stage_.load() : Stage::waiting;
  if (!stage_.compare_exchange_strong(expected, Stage::taken_back)) return false;
  return_all();
  on_taken_back_();
  return true;
}

void Charge::set_amount(Resource resource, std::size_t amount) {
  Holding& holding = holdings_.at(index_of(resource));
  Accounts::Account& account = accounts_->of(resource);
  if (amount > holding.amount) account.take(amount - holding.amount);
  if (amount < holding.amount) account.give_back(holding.amount - amount);
  if (amount > 0 && holding.amount == 0) account.holdings.push_back(holding);
  if (amount == 0) holding.unlink();
  holding.charge = this;
  holding.amount = amount;
}

void Charge::return_all() {
  for (const Resource resource : all_resources) {
    if (holdings_.at(index_of(resource)).amount > 0) set_amount(resource, 0);
  }
}

bool Charge::start() {
  Stage expected = Stage::waiting;
  return stage_.compare_exchange_strong(expected, Stage::started) || expected == Stage::started;
}

std::optional<Resource> Charge::taken_back() const {
  return stage_.load() == Stage::taken_back ? std::optional{needed_.load()} : std::nullopt;
}

void Charge::close() {
  if (!accounts_) return;
  {
    const Lock lock{accounts_->budget_->mutex_};
    return_all();
  }
  accounts_.reset();  // not under the lock, which the last owner takes
  may_hold_bytes_ = {};
  stage_.store(Stage::waiting, std::memory_order_relaxed);
}

}  // namespace reeve::http
