#include "client/render_graph.h"

#include <fmt/core.h>

#include "base/text.h"
#include "topology/guarantee.h"
#include "topology/layout.h"

namespace millrace {
namespace {

std::string escapedForDot(std::string_view text) {
  std::string escaped;
  for (const char c : printable(text))
    escaped += c == '"' || c == '\\' ? std::string{'\\', c} : c == '&' ? "&amp;" : std::string{c};
  return escaped;
}

}  // namespace

std::string describeGrouping(const Layout& layout, const pb::EdgePlan& edge) {
  std::string text(kGroupingNames.at(edge.grouping()));
  if (edge.grouping() == pb::FIELDS || edge.grouping() == pb::PARTIAL_KEY) {
    std::vector<std::string> keys;
    for (const std::uint32_t key : edge.keys()) keys.push_back(layout.streamOf(edge).fields(static_cast<int>(key)));
    text += fmt::format(" ({})", join(keys));
  }
  return layout.isFused(edge.to_unit()) ? text + ", chained" : text;
}

std::string graphAsText(const pb::Plan& plan) {
  const Layout layout(plan);
  std::string text = fmt::format("topology {}\n{}\n", plan.name(), explainGuarantee(plan));
  for (UnitId id = 0; id < layout.unitCount(); ++id) {
    const pb::UnitPlan& unit = layout.unit(id);
    text +=
        fmt::format("\n{} {}, {}\n", unit.is_input() ? "input" : "output", unit.name(), counted(unit.tasks(), "task"));
    for (const pb::StreamPlan& stream : unit.streams()) {
      text += fmt::format("  stream {}: {}\n", stream.name(), join(stream.fields()));
      for (const EdgeId edgeId : layout.edgesFrom(id)) {
        const pb::EdgePlan& edge = layout.edge(edgeId);
        if (layout.streamOf(edge).name() != stream.name()) continue;
        text += fmt::format("    -> {} by {}\n", layout.unit(edge.to_unit()).name(), describeGrouping(layout, edge));
      }
    }
  }
  return printableLines(text);
}

std::string graphAsDot(const pb::Plan& plan) {
  const Layout layout(plan);
  std::string text = fmt::format("digraph \"{}\" {{\n  rankdir=LR;\n", escapedForDot(plan.name()));
  for (UnitId id = 0; id < layout.unitCount(); ++id) {
    const pb::UnitPlan& unit = layout.unit(id);
    text += fmt::format("  unit{} [label=\"{}\\n{}\", shape={}];\n", id, escapedForDot(unit.name()),
                        counted(unit.tasks(), "task"), unit.is_input() ? "ellipse" : "box");
  }
  for (const pb::EdgePlan& edge : plan.edges()) {
    const std::string& stream = layout.streamOf(edge).name();
    text += fmt::format("  unit{} -> unit{} [label=\"{}{}\"];\n", edge.from_unit(), edge.to_unit(),
                        stream == kDefaultStream ? "" : escapedForDot(stream) + "\\n",
                        escapedForDot(describeGrouping(layout, edge)));
  }
  return text + "}\n";
}

}  // namespace millrace
