// The bean module: a stateless bean that sums a month, a stateful basket, and a timer.

#include <atomic>
#include <chrono>
#include <string>
#include <string_view>

#include <reeve/reeve.hpp>

namespace {

std::atomic<int> months_summed{0};

// Stands for a query: the takings of day d in month m are d times m.
std::string sum_month(std::string_view month) {
  const int number = std::stoi(std::string{month});
  const std::chrono::year_month_day_last end = std::chrono::year{2025} / number / std::chrono::last;
  if (number < 1 || number > 12) throw reeve::Error{"a month is a number from 1 to 12"};
  unsigned total = 0;
  for (unsigned day = 1; day <= unsigned{end.day()}; ++day) total += day * number;
  ++months_summed;
  return std::to_string(total);
}

// One for each user. The server writes it to disk while it is idle.
class Basket {
 public:
  void add(std::string_view report) { reports_.append(report).append("\n"); }
  std::string list() const { return reports_; }

  std::string passivate() const { return reports_; }
  void activate(std::string_view saved) { reports_ = saved; }

 private:
  std::string reports_;
};

}  // namespace

REEVE_MODULE(registry) {
  registry.bean("reports.Ledger").method("sum", sum_month);
  registry.bean<Basket>("reports.Basket").method("add", &Basket::add).method("list", &Basket::list);

  registry.on_start([] {
    constexpr std::chrono::minutes period{1};
    reeve::lookup<reeve::TimerManager>("wm/reports").schedule_at_fixed_rate(period, period, [] {
      if (const int count = months_summed.exchange(0); count > 0) {
        reeve::logger().info(std::to_string(count) + " months summed in the last minute");
      }
    });
  });
}
