// Jobs of many shapes, each as a topology and as a plain loop that prints the same digest.
#include <absl/container/flat_hash_map.h>

#include <array>
#include <map>

#include "tests/bench/generated.h"

using namespace millrace;
using namespace millrace::bench;

namespace {

struct Job {
  std::int64_t tuples = 0;
  int tasks = 2;
  std::int64_t keys = 100000;
  int bytes = 8;
  int hotPercent = 0;
  bool isFused = false;
  bool isByName = false;
};

/// Adds units to the builder, or with none runs the plain loop.
using Shape = Digest (*)(const Job&, TopologyBuilder*);

UnitDefinition& reading(UnitDefinition& unit, const std::string& source, const Job& job) {
  return job.isFused ? unit.localOrShuffleGrouping(source) : unit.shuffleGrouping(source);
}

/// Keeps the compiler from folding a plain loop's stages into one formula, as no job's would be.
template <class Value>
void materialize(Value& value) {
  asm volatile("" : "+m"(value));
}

class Keys {
 public:
  explicit Keys(const Job& job) : job_(job), text_(static_cast<std::size_t>(std::max(job.bytes, 8)), 'k') {}

  /// Each comes once, and then they come at random. It lasts until the next.
  std::string_view of(std::int64_t number) {
    const bool isHot = job_.hotPercent > 0 && std::cmp_less(scattered(~number, 100), job_.hotPercent);
    detail::store(&text_[text_.size() - 8], isHot                ? 0
                                            : number < job_.keys ? static_cast<std::uint64_t>(number)
                                                                 : scattered(number, job_.keys));
    return text_;
  }

 private:
  Job job_;
  std::string text_;
};

class Count final : public IOutput {
 public:
  void declareState(StateDeclarer& state) override { state.keyed("counts", counts_); }
  void execute(const Tuple& /*tuple*/) override { ++counts_.value(); }
  void end() override {
    Digest digest;
    counts_.forEach([&](const Tuple& /*key*/, std::uint64_t count) { digest.add(count * count); });
    digest.print();
  }

 private:
  KeyedValue<std::uint64_t> counts_;
};

Digest count(const Job& job, TopologyBuilder* builder) {
  Keys keys(job);
  Digest digest;
  if (builder != nullptr) {
    generate(*builder, job.tasks, {"key"}, job.tuples,
             [keys](std::int64_t number, StreamChannel& out) mutable { out.emit(keys.of(number)); });
    builder->setOutput<Count>("count", job.tasks).fieldsGrouping("source");
    return digest;
  }
  absl::flat_hash_map<std::string, std::uint64_t> counts;
  for (std::int64_t number = 0; number < job.tuples; ++number) {
    const std::string_view key = keys.of(number);
    ++counts[absl::string_view(key.data(), key.size())];
  }
  for (const auto& [key, count] : counts) digest.add(count * count);
  return digest;
}

constexpr std::array<std::string_view, 5> kNames{"nathan", "mike", "jackson", "golda", "bertels"};

std::string_view nameOf(std::int64_t number) { return kNames[static_cast<std::uint64_t>(number) % kNames.size()]; }

/// A short text that needs no heap.
struct Name {
  static Name raised(std::string_view text) {
    Name name;
    name.size = std::min<std::size_t>(text.size(), 16);
    std::transform(text.begin(), text.begin() + name.size, name.bytes.begin(),
                   [](char c) { return static_cast<char>(c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c); });
    return name;
  }
  static Name exclaimed(std::string_view text) {
    Name name;
    name.size = std::min<std::size_t>(text.size(), 16) + 3;
    detail::copyBytes(name.bytes.data(), text.data(), name.size - 3);
    std::fill_n(&name.bytes[name.size - 3], 3, '!');
    materialize(name);
    return name;
  }
  static std::uint64_t weigh(std::string_view text) {
    return text.size() + static_cast<unsigned char>(text.front()) + static_cast<unsigned char>(text.back());
  }
  std::string_view text() const { return {bytes.data(), size}; }

  std::array<char, 24> bytes{};
  std::size_t size = 0;
};

Digest pipeline(const Job& job, TopologyBuilder* builder) {
  Digest total;
  if (builder != nullptr) {
    generate(*builder, job.tasks, {"name"}, job.tuples,
             [](std::int64_t number, StreamChannel& out) { out.emit(nameOf(number)); });
    reading(builder->flatMap(
                "upper", job.tasks, {"name"},
                [](const Tuple& tuple, StreamChannel& out) { out.emit(Name::raised(tuple.getString(0)).text()); }),
            "source", job);
    reading(digest(*builder, job.tasks,
                   [](const Tuple& tuple) { return Name::weigh(Name::exclaimed(tuple.getString(0)).text()); }),
            "upper", job);
    return total;
  }
  for (std::int64_t number = 0; number < job.tuples; ++number) {
    Name name = Name::raised(nameOf(number));
    materialize(name);
    total.add(Name::weigh(Name::exclaimed(name.text()).text()));
  }
  return total;
}

Digest stages(const Job& job, TopologyBuilder* builder) {
  constexpr int kStages = 10;
  const auto step = [](std::int64_t value) { return static_cast<std::int64_t>(scattered(value, UINT32_MAX)); };
  Digest total;
  if (builder != nullptr) {
    generate(*builder, job.tasks, {"value"}, job.tuples,
             [](std::int64_t number, StreamChannel& out) { out.emit(number); });
    std::string last = "source";
    for (int stage = 0; stage < kStages; ++stage) {
      const std::string name = "stage" + std::to_string(stage);
      reading(builder->map(name, job.tasks, {"value"}, [step](const Tuple& tuple) { return step(tuple.getInt(0)); }),
              std::exchange(last, name), job);
    }
    digest(*builder, job.tasks, [](const Tuple& tuple) { return tuple.getInt(0); }).localOrShuffleGrouping(last);
    return total;
  }
  for (std::int64_t number = 0; number < job.tuples; ++number) {
    std::int64_t value = number;
    for (int stage = 0; stage < kStages; ++stage) materialize(value = step(value));
    total.add(static_cast<std::uint64_t>(value));
  }
  return total;
}

constexpr std::size_t kPairs = 10;

/// Numbers and names in turn.
template <std::size_t... Pair>
auto rowOf(std::int64_t number, std::index_sequence<Pair...> /*pairs*/) {
  return std::tuple_cat(std::tuple(number + std::int64_t{Pair}, nameOf(number + std::int64_t{Pair}))...);
}

Digest fields(const Job& job, TopologyBuilder* builder) {
  Digest total;
  if (builder == nullptr) {
    std::array<std::pair<std::int64_t, std::string_view>, kPairs> row;
    for (std::int64_t number = 0; number < job.tuples; ++number) {
      for (std::int64_t next = number; auto& [value, name] : row) name = nameOf(value = next++);
      materialize(row);
      std::uint64_t sum = 0;
      for (const auto& [value, name] : row) sum += static_cast<std::uint64_t>(value) + Name::weigh(name);
      total.add(sum);
    }
    return total;
  }
  std::vector<std::string> names(2 * kPairs);
  for (std::size_t field = 0; field < names.size(); ++field) names[field] = "column_" + std::to_string(field);
  generate(*builder, job.tasks, names, job.tuples, [](std::int64_t number, StreamChannel& out) {
    std::apply([&](const auto&... values) { out.emit(values...); }, rowOf(number, std::make_index_sequence<kPairs>()));
  });
  const auto weigh = [names, isByName = job.isByName](const Tuple& row) {
    std::uint64_t sum = 0;
    for (std::size_t field = 0; field < 2 * kPairs; field += 2) {
      sum += static_cast<std::uint64_t>(isByName ? row.getInt(names[field]) : row.getInt(field));
      sum += Name::weigh(isByName ? row.getString(names[field + 1]) : row.getString(field + 1));
    }
    return sum;
  };
  reading(digest(*builder, job.tasks, weigh), "source", job);
  return total;
}

Digest blobs(const Job& job, TopologyBuilder* builder) {
  const auto fill = [blob = std::string(), bytes = job.bytes](std::int64_t number) mutable -> std::string_view {
    return blob.assign(static_cast<std::size_t>(bytes), static_cast<char>(number));
  };
  const auto weigh = [](std::string_view blob) {
    std::uint64_t sum = 0;
    for (std::size_t at = 0; at + 8 <= blob.size(); at += 8) sum += detail::load<std::uint64_t>(&blob[at]);
    return sum;
  };
  Digest total;
  if (builder != nullptr) {
    generate(
        *builder, job.tasks, {"blob"}, job.tuples,
        [own = fill](std::int64_t number, StreamChannel& out) mutable { out.emit(own(number)); }, 1);
    reading(digest(*builder, job.tasks, [weigh](const Tuple& tuple) { return weigh(tuple.getString(0)); }), "source",
            job);
    return total;
  }
  auto own = fill;
  for (std::int64_t number = 0; number < job.tuples; ++number) total.add(weigh(own(number)));
  return total;
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, Shape> shapes{
      {"count", count}, {"pipeline", pipeline}, {"stages", stages}, {"fields", fields}, {"blobs", blobs}};
  Job job;
  std::string shape;
  bool isPlain = false;
  CommandLine flags("Runs a job on generated tuples. Prints each task's rows and their digest.");
  flags.require("shape", shape, "count, pipeline, stages, fields or blobs")
      .require("tuples", job.tuples, "how many")
      .add("tasks", job.tasks, "of each unit")
      .add("keys", job.keys, "how many to count")
      .add("bytes", job.bytes, "of a key or a blob")
      .add("hot", job.hotPercent, "the percentage of tuples that have one key")
      .add("fused", job.isFused, "chain the stages, in place of shuffling")
      .add("by-name", job.isByName, "read fields by name")
      .add("plain", isPlain, "run the plain loop, and no engine")
      .parse(argc, argv);
  if (!shapes.contains(shape)) {
    std::cerr << "there is no shape '" << shape << "'\n";
    return 2;
  }
  TopologyBuilder builder(Mode::Local, "shapes");
  const Digest digest = shapes.at(shape)(job, isPlain ? nullptr : &builder);
  if (!isPlain) return TopologySubmitter::submit(builder, flags);
  digest.print();
}
