#pragma once

#include <string>

namespace millrace {

/// What the `millrace` command wants of a topology's program that it has started. It is a variable and no flag, so that
/// it reaches a program that takes no flags.
struct Errand {
  enum class Kind : char { None, Run = 'r', Submit = 's', Graph = 'g', Dot = 'd', ListFiles = 'l' };

  static constexpr const char* kVariable = "MILLRACE_ERRAND";

  /// This process's. Its children do not inherit it.
  static const Errand& current();

  std::string text() const { return static_cast<char>(kind) + listing; }
  bool runsNothing() const { return kind == Kind::Graph || kind == Kind::Dot || kind == Kind::ListFiles; }

  Kind kind = Kind::None;
  /// The file that takes the `PackageListing`.
  std::string listing{};
};

}  // namespace millrace
