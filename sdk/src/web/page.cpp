#include "web/page.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "web/assets.h"

namespace millrace::web {
namespace {

constexpr std::pair<std::string_view, std::string_view> kAssets[] = {
#include "dashboard.inc"
};

HttpResponse page(int status, std::string_view attributes, std::initializer_list<std::string_view> scripts) {
  const std::string nonce = randomHex(32);
  std::string script = "'use strict';\n";
  for (const std::string_view name : scripts) script += asset(name);
  return {status,
          fmt::format(fmt::runtime(asset("page.html")), fmt::arg("nonce", nonce), fmt::arg("attributes", attributes),
                      fmt::arg("style", asset("style.css")), fmt::arg("script", script)),
          "text/html; charset=utf-8", nonce};
}

}  // namespace

std::string_view asset(std::string_view name) {
  return std::ranges::find(kAssets, name, [](const auto& entry) { return entry.first; })->second;
}

HttpResponse dashboardPage(bool canOperate, bool isLocalRun) {
  return page(200, fmt::format("{} {}", canOperate ? "data-operator" : "", isLocalRun ? "data-local" : ""),
              {"dom.js", "format.js", "api.js", "chart.js", "graph.js", "actions.js", "feeds.js", "tabs.js",
               "cluster.js", "topology.js", "main.js"});
}

HttpResponse loginPage() { return page(401, {}, {"dom.js", "login.js"}); }

}  // namespace millrace::web
