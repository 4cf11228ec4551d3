#pragma once

#include <millrace/grouping.h>

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace millrace {

inline constexpr std::string_view kDefaultStream = "default";

/// A stream that every output has once something reads it. It takes the tuples on which `execute` keeps failing, with
/// the fields `unit`, `source`, `tuple` (a map by field name) and `error`.
inline constexpr std::string_view kDeadLetters = "dead-letters";

/// One edge of the graph.
struct EdgeInfo {
  std::string fromUnit;
  std::string stream;
  std::string toUnit;
  Grouping grouping;
  std::vector<std::string> fields;
  std::vector<std::string> keys;
  /// For `declareFromSources`: the indexes of the keys that the stream declares.
  std::vector<int> declaredKeys{};
  /// From `start` on: every input that feeds it ends by itself.
  bool isBounded = false;
};

/// Collects the streams that a unit emits. Mistakes are reported at submit, together with those of the graph.
class FieldsDeclarer {
 public:
  struct Declaration {
    std::string stream;
    std::vector<std::string> fields;
    std::vector<int> keys;
    bool isDirect = false;
  };

  /// Names the fields of the default stream. `keys` are the indexes of its key fields: on an `addOutputTo` edge, equal
  /// keys reach the same task. Without keys the whole tuple is the key.
  void declare(std::vector<std::string> fields, std::vector<int> keys = {}) {
    declareStream(std::string(kDefaultStream), std::move(fields), std::move(keys));
  }

  /// The same for a further stream, which `channel().stream(name)` emits to.
  void declareStream(std::string name, std::vector<std::string> fields, std::vector<int> keys = {}) {
    declarations_.push_back({std::move(name), std::move(fields), std::move(keys)});
  }

  /// A stream whose sender names the receiving task of each tuple, with `emitDirect`.
  void declareDirectStream(std::string name, std::vector<std::string> fields, std::vector<int> keys = {}) {
    declareStream(std::move(name), std::move(fields), std::move(keys));
    declarations_.back().isDirect = true;
  }
  void declareDirect(std::vector<std::string> fields, std::vector<int> keys = {}) {
    declareDirectStream(std::string(kDefaultStream), std::move(fields), std::move(keys));
  }

  /// Gives the default stream the fields and keys of the streams that the unit reads, which must agree.
  void declareSameAsInput();

  /// For streams that depend on what the unit reads: `declare` is called once that is known, and may throw.
  using FromSources = std::function<void(const std::vector<EdgeInfo>& sources, FieldsDeclarer& declarer)>;
  void declareFromSources(FromSources declare) { fromSources_ = std::move(declare); }

  const FromSources& fromSources() const { return fromSources_; }
  const std::vector<Declaration>& declarations() const { return declarations_; }

 private:
  std::vector<Declaration> declarations_;
  FromSources fromSources_;
};

}  // namespace millrace
