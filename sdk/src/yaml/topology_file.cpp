#include "yaml/topology_file.h"

#include <algorithm>

#include "base/clock.h"
#include "base/fail.h"
#include "base/text.h"
#include "client/package.h"
#include "topology/guarantee.h"

namespace millrace::yaml {
namespace {

using Keys = std::map<std::string, Item>;

constexpr std::string_view kPlugins = "plugins";

/// One that is missing is empty, and stands where its parent does.
Item under(const Keys& keys, const std::string& key, const Item& parent) {
  const auto found = keys.find(key);
  return found != keys.end() ? found->second : Item{YAML::Node(YAML::NodeType::Null), parent.line, key};
}

}  // namespace

TopologyFile::TopologyFile(const fs::path& file, Variables variables, Purpose purpose)
    : file_(file),
      purpose_(purpose),
      document_(file, purpose == Purpose::RunFromPackage ? file.filename() : file, std::move(variables)) {}

std::string TopologyFile::packedDirectory() { return fmt::format("{}topology", kOwnResources); }

TopologyBuilder& TopologyFile::read() {
  const Item& root = document_.root();
  std::string name = file_.stem();
  int slaves = 0;
  std::string guarantee;
  OptionDeclarer plain;
  plain.add("name", name, "the topology's name");
  plain.add("slaves", slaves, "how many to spread over");
  plain.add("guarantee", guarantee, "what it must survive");
  Keys keys;
  document_.excuseUnsetVariables(purpose_ == Purpose::Pack);
  document_.attempt(
      root, [&] { keys = document_.fill(root, plain, {"plugins", "resources", "config", "units", "streams"}); });
  const auto readPart = [&](const std::string& key, const std::function<void(const Item&)>& read) {
    const Item item = under(keys, key, root);
    return document_.attempt(item, [&] { read(item); });
  };
  TopologyBuilder& builder = builder_.emplace(Mode::Local, name);
  builder.setSlave(slaves);
  if (purpose_ != Purpose::RunFromPackage)
    builder.addResource(file_, fmt::format("{}/{}", packedDirectory(), file_.filename().string()));
  builder.locateProblem = [this](const std::string& problem) { return document_.locate(problem); };
  if (!guarantee.empty())
    readPart("guarantee", [&](const Item& /*item*/) { builder.setGuarantee(parseGuarantee(guarantee)); });
  readPart("config", [&](const Item& item) {
    for (const Item& entry : document_.entries(item))
      document_.attempt(entry, [&] { builder.put(entry.key, document_.text(entry)); });
  });

  document_.excuseUnsetVariables(false);
  hasAllPlugins_ = readPart("plugins", [&](const Item& item) { readPlugins(item); });
  readPart("resources", [&](const Item& item) {
    for (const Item& each : document_.list(item)) document_.attempt(each, [&] { readResource(each); });
  });
  document_.excuseUnsetVariables(purpose_ == Purpose::Pack);

  std::vector<Item> units;
  const bool hasUnits = readPart("units", [&](const Item& item) { units = document_.entries(item); });
  std::vector<std::string> names(units.size());
  std::ranges::transform(units, names.begin(), &Item::key);
  if (!units.empty() || (hasUnits && keys.contains("units"))) {
    readPart("streams", [&](const Item& item) {
      for (const Item& each : document_.list(item))
        hasAllStreams_ &= document_.attempt(each, [&] { readStream(each, names); });
    });
  }
  for (const Item& unit : units) document_.attempt(unit, [&] { readUnit(unit); });
  document_.throwMistakes();
  return builder;
}

void TopologyFile::readPlugins(const Item& item) {
  if (purpose_ == Purpose::RunFromPackage) {
    for (const fs::path& folder : listDirectory(file_.parent_path().parent_path() / kPlugins))
      catalog_.addPlugin(listDirectory(folder).at(0));
    return;
  }
  int number = 0;
  for (const Item& each : document_.list(item)) {
    document_.attempt(each, [&] {
      const fs::path path = file_.parent_path() / document_.text(each);
      catalog_.addPlugin(path);
      builder_->addResource(path,
                            fmt::format("{}{}/{}/{}", kOwnResources, kPlugins, ++number, path.filename().string()));
    });
  }
}

void TopologyFile::readResource(const Item& item) {
  if (purpose_ == Purpose::RunFromPackage) return;
  std::string path;
  std::string name;
  OptionDeclarer options;
  options.require("path", path, "the file or directory");
  options.add("name", name, "what tasks call it");
  if (!item.node.IsMap()) {
    path = document_.text(item);
  } else if (!document_.attempt(item, [&] { document_.fill(item, options); })) {
    return;
  }
  options.checkRequired();
  const fs::path full = file_.parent_path() / path;
  if (!fs::exists(full)) fail("the resource '{}' does not exist", full.string());
  builder_->addResource(full, name);
}

void TopologyFile::readStream(const Item& item, const std::vector<std::string>& units) {
  Feed feed{item, {"", {}}, std::nullopt};
  std::string to;
  Grouping grouping = Grouping::Fields;
  OptionDeclarer options;
  options.add("from", feed.side.source.unit, "the unit that emits it");
  options.add("to", to, "the unit that reads it");
  options.add("stream", feed.side.source.stream, "its name");
  // A custom grouping is code.
  options.add("grouping", grouping, {kGroupingNames.begin(), kGroupingNames.end() - 1}, "which task gets a tuple");
  options.add("keys", feed.side.keys, "the fields to group or join by");
  options.add("time", feed.side.time, "for a join: the field with the event time");
  Keys keys;

  const std::size_t firstWord = document_.wordCount();
  if (!document_.attempt(item, [&] { keys = document_.fill(item, options); })) return void(hasAllStreams_ = false);
  document_.assignWords(firstWord, to);
  for (const auto& [key, unit] : {std::pair{"from", feed.side.source.unit}, {"to", to}}) {
    document_.attempt(under(keys, key, item), [&] {
      if (unit.empty()) fail("a stream needs '{}'", key);
      if (std::ranges::count(units, unit) == 0) fail("there is no unit '{}'{}", unit, advice(unit, units));
    });
  }
  if (keys.contains("grouping")) feed.grouping = grouping;
  feeds_[to].push_back(feed);
}

void TopologyFile::readUnit(const Item& item) {
  document_.enterUnit(item.key, item.line);
  int tasks = 1;
  std::chrono::milliseconds tick{0};
  std::string label;
  bool chains = true;
  bool allowsCrashTest = false;
  OptionDeclarer plain;
  plain.add("parallelism", tasks, "its number of tasks");
  plain.add("tick", tick, "the period of its ticks");
  plain.add("slave-label", label, "the label of the slaves that may run it");
  plain.add("chain", chains, "run it on its source's thread where that can be");
  plain.add("allow-crash-test", allowsCrashTest, "let --crash-test repeat its side effects");
  const Keys keys = document_.fill(item, plain, {"type", "options", "config", "event-time"});
  if (!keys.contains("type")) fail("unit '{}' needs a 'type'; 'millrace units' lists them", item.key);
  UnitDefinition* const added = addUnit(item, keys.at("type"), under(keys, "options", item), tasks);
  UnitDefinition discarded({});
  UnitDefinition& unit = added != nullptr ? *added : discarded;
  if (keys.contains("tick")) unit.tickEvery(tick);
  unit.onSlaves(label);
  if (!chains) unit.noChain();
  if (allowsCrashTest) unit.allowCrashTest();
  if (keys.contains("event-time")) document_.attempt(item, [&] { readEventTime(keys.at("event-time"), unit); });
  for (const Item& entry : document_.entries(under(keys, "config", item)))
    document_.attempt(entry, [&] { unit.put(entry.key, document_.text(entry)); });
}

void TopologyFile::readEventTime(const Item& item, UnitDefinition& unit) {
  if (item.node.IsScalar()) {
    if (document_.text(item) != "none")
      Document::refuse(item, "'event-time' takes {field: NAME, disorder: DURATION}, or none");
    return void(unit.withoutEventTime());
  }
  EventTime time;
  std::chrono::milliseconds disorder{0};
  OptionDeclarer options;
  options.add("field", time.field, "the timestamp");
  options.add("disorder", disorder, "how far a tuple may be behind");
  options.add("idle-after", time.idleAfter, "when a silent split stops holding the watermark back");
  options.add("max-lead", time.maxLead, "how far a task may run ahead");
  document_.fill(item, options);
  time.disorder = disorder;
  unit.eventTime(time);
}

UnitDefinition* TopologyFile::addUnit(const Item& item, const Item& type, const Item& options, int tasks) {
  // A package needs the type's library.
  document_.excuseUnsetVariables(false);
  std::string name;
  const bool hasName = document_.attempt(type, [&] { name = document_.text(type); });
  document_.excuseUnsetVariables(purpose_ == Purpose::Pack);
  if (!hasName) return nullptr;
  const detail::UnitEntry* const entry = catalog_.find(name);
  if (entry == nullptr) {
    const auto recipe = std::ranges::find(recipeTypes(), name, &RecipeType::name);
    if (recipe != recipeTypes().end()) return addRecipe(item, *recipe, options, tasks);
    if (!hasAllPlugins_) return nullptr;
    std::vector<std::string> names;
    for (const detail::UnitEntry* each : catalog_.all()) names.emplace_back(each->name);
    for (const RecipeType& each : recipeTypes()) names.emplace_back(each.name);
    Document::refuse(type, fmt::format("there is no type '{}'{}", name, advice(name, names)));
  }
  UnitDefinition::Data unit{item.key, entry->unitClass, entry->isInput, tasks};
  unit.make = [entry] { return std::unique_ptr<IUnit>(entry->make()); };
  const std::unique_ptr<IUnit> instance = unit.make();
  OptionDeclarer declared;
  instance->declareOptions(declared);
  document_.attempt(options, [&] { document_.fill(options, declared, {}, &unit.config); });
  for (const Feed& feed : feeds_[item.key]) document_.attempt(feed.item, [&] { subscribe(unit, feed); });
  return &builder_->add(std::move(unit));
}

void TopologyFile::subscribe(UnitDefinition::Data& unit, const Feed& feed) {
  const auto& [source, keys, time] = feed.side;
  if (!time.empty()) fail("'time' is for a stream into a join");
  if (!feed.grouping && keys.empty())
    fail("the stream into '{}' needs a 'grouping', such as shuffle or local-or-shuffle, or 'keys' to group by",
         unit.name);
  const Grouping grouping = feed.grouping.value_or(Grouping::Fields);
  if (!keys.empty() && grouping != Grouping::Fields && grouping != Grouping::PartialKey)
    fail("'keys' are for the groupings fields and partial-key");
  unit.subscriptions.push_back({source.unit, source.stream, grouping, keys});
}

UnitDefinition* TopologyFile::addRecipe(const Item& item, const RecipeType& type, const Item& options, int tasks) {
  const std::unique_ptr<Recipe> recipe = type.make();
  OptionDeclarer declared;
  recipe->declare(declared);
  bool isWhole = document_.attempt(options, [&] { document_.fill(options, declared); }) && hasAllStreams_;
  std::vector<JoinSide> sources;
  for (const Feed& feed : feeds_[item.key]) {
    sources.push_back(feed.side);
    isWhole &= document_.attempt(feed.item, [&] {
      if (feed.grouping) fail("a {} chooses its own grouping", type.name);
      if (type.sources == 1 && (!feed.side.keys.empty() || !feed.side.time.empty()))
        fail("the 'keys' and 'time' of a {} go among its options", type.name);
    });
  }
  if (!isWhole) return nullptr;
  if (sources.size() != type.sources)
    fail("unit '{}' needs {} into it, and has {}", item.key, counted(type.sources, "stream"), sources.size());
  try {
    declared.checkRequired();
    return &recipe->add(*builder_, item.key, tasks, sources);
  } catch (const Error& error) {
    const std::string problem = fmt::format("unit '{}': {}", item.key, error.what());
    Document::refuse({item.node, document_.lineOf(problem), item.key}, problem);
  }
}

}  // namespace millrace::yaml
