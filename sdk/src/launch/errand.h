#pragma once

#include <string>

namespace millrace {

/// What the `millrace` command wants of a topology's program that it has started. It is a variable and no flag, so that
/// it reaches a program that takes no flags.
struct Errand {
  enum class Kind : char { None, Run = 'r', Submit = 's', Upgrade = 'u', Graph = 'g', Dot = 'd', ListFiles = 'l' };

  static constexpr const char* kVariable = "MILLRACE_ERRAND";

  /// This process's. Its children do not inherit it.
  static const Errand& current();

  std::string text() const { return static_cast<char>(kind) + subject; }
  bool runsNothing() const { return kind == Kind::Graph || kind == Kind::Dot || kind == Kind::ListFiles; }

  Kind kind = Kind::None;
  /// The file that takes the `PackageListing`; or the run to upgrade, and a line for each unit whose state is dropped.
  std::string subject{};
};

}  // namespace millrace
