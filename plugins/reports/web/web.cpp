// The web module: /year fans twelve sums out to a work manager, and /basket?add=NAME keeps a list for each user.

#include <string>
#include <utility>
#include <vector>

#include <reeve/reeve.hpp>

namespace {

class Year {
 public:
  Year(reeve::WorkManager reports, reeve::Bean ledger, std::string currency)
      : reports_(std::move(reports)), ledger_(std::move(ledger)), currency_(std::move(currency)) {}

  void service(reeve::Request& /*request*/, reeve::Response& response) const {
    std::vector<reeve::WorkItem<std::string>> sums;
    for (int month = 1; month <= 12; ++month) {
      sums.push_back(reports_.schedule([this, month] { return ledger_.call("sum", std::to_string(month)); }));
    }
    int month = 0;
    for (const auto& sum : sums) response.write(std::to_string(++month) + ": " + sum.get() + " " + currency_ + "\n");
  }

 private:
  reeve::WorkManager reports_;
  reeve::Bean ledger_;
  std::string currency_;
};

void basket(reeve::Request& request, reeve::Response& response) {
  const auto baskets = reeve::lookup<reeve::Bean>("Basket");
  const auto known = request.session().get("basket");
  const reeve::Bean mine = known ? baskets.instance(*known) : baskets.create();
  if (!known) request.session().set("basket", mine.id());

  if (const auto report = request.parameter("add")) mine.call("add", *report);
  response.write(mine.call("list"));
}

}  // namespace

REEVE_MODULE(registry) {
  registry.servlet<Year>("reports.Year", reeve::inject<reeve::WorkManager>("java:comp/env/wm/reports"),
                         reeve::inject<reeve::Bean>("Ledger"), reeve::inject<std::string>("currency"));
  registry.servlet("Basket", "/basket", basket);
}
