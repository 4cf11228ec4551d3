// The commands that look into running topologies.
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <ranges>
#include <thread>

#include "base/fail.h"
#include "cli/commands.h"
#include "client/narrator.h"
#include "client/render_json.h"
#include "client/render_text.h"
#include "values/unpacking.h"
#include "web/server.h"

namespace millrace::cli {
namespace {

/// What fits the terminal, each line erasing what was there.
std::string fitted(const std::string& text) {
  winsize size{};
  ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
  std::string screen = "\033[H\033[?7l";
  for (const auto line : text | std::views::split('\n') | std::views::take(size.ws_row > 1 ? size.ws_row - 1 : 100))
    screen.append(line.begin(), line.end()) += "\033[K\n";
  return screen + "\033[J\033[?7h";
}

std::string tappedAsText(const pb::TappedTuple& tapped) {
  const auto info = std::make_shared<StreamInfo>();
  info->fields.assign(tapped.fields().begin(), tapped.fields().end());
  std::vector<detail::ValueView> values;
  detail::unpackAll(tapped.values(), values);
  return printable(fmt::format("{} {} {}", tapped.task(), tapped.stream(), Tuple(*info, values).toString())) + '\n';
}

}  // namespace

int showTop(const Arguments& arguments) {
  MasterClient master(arguments.cluster);
  pb::Request request;
  arguments.words.empty() ? request.set_list_topologies(true) : request.set_status(arguments.words[0]);
  const bool isLive = ::isatty(STDOUT_FILENO) != 0 && !arguments.json;
  for (;; std::this_thread::sleep_for(1s)) {
    std::vector<pb::TopologyView> views;
    std::ranges::copy_if(master.call(request).topologies(), std::back_inserter(views),
                         [&](const pb::TopologyView& view) { return !view.is_over() || !arguments.words.empty(); });
    std::string text = views.empty() ? "No topology is running.\n" : "";
    for (const pb::TopologyView& view : views) text += (text.empty() ? "" : "\n") + loadsAsText(view);
    std::cout << (arguments.json ? dump(arrayOf(views, describeTopology)) : isLive ? fitted(text) : text) << std::flush;
    if (!isLive || (!arguments.words.empty() && views.front().is_over())) return exit_status::kSuccess;
  }
}

int tapUnit(const Arguments& arguments) {
  constexpr Duration kPatience = 10s;
  MasterClient master(arguments.cluster);
  pb::Request request;
  request.mutable_tap()->set_topology(arguments.words[0]);
  request.mutable_tap()->set_unit(arguments.words[1]);
  const std::int64_t limit = arguments.limit != INT64_MAX || arguments.follow ? arguments.limit : 10;
  std::int64_t printed = 0;
  for (Time deadline = Clock::now() + kPatience; printed < limit && std::cout.flush();
       std::this_thread::sleep_for(100ms)) {
    const pb::Reply reply = master.call(request);
    request.mutable_tap()->set_after(reply.last_tapped());
    for (const pb::TappedTuple& tuple : reply.tapped()) {
      if (printed++ < limit) std::cout << (arguments.json ? dump(describeTapped(tuple), -1) : tappedAsText(tuple));
    }
    if (arguments.follow || Clock::now() < deadline) continue;
    if (printed == 0) fail("no tuple came in {} s; -f waits for longer", kPatience / 1s);
    break;
  }
  return exit_status::kSuccess;
}

int showUi(const Arguments& arguments) {
  pb::Request request;
  request.set_get_web_access(true);
  const pb::WebAccess access = MasterClient(arguments.cluster).call(request).web_access();
  const Json all{{"url", access.url()},
                 {"token", access.token()},
                 {"read_only_token", access.read_only_token()},
                 {"link", web::linkOf(access)}};
  std::cout << (arguments.json ? dump(all) : web::linkOf(access) + '\n');
  return exit_status::kSuccess;
}

}  // namespace millrace::cli
